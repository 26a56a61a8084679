"""The ways in which FastAPI agents take a task. Each route answers with the task in capitals."""

from typing import Annotated, Literal

from fastapi import Body, FastAPI, Form
from fastapi.responses import PlainTextResponse
from pydantic import BaseModel, ConfigDict

app = FastAPI()
mounted = FastAPI()
app.mount("/mounted", mounted)


class Message(BaseModel):
    role: Literal["system", "user", "assistant"]
    content: str


class Chat(BaseModel):
    model_config = ConfigDict(extra="forbid")
    messages: list[Message]
    model: str = "small"


class Topic(BaseModel):
    topic: str


class Invocation(BaseModel):
    input: Topic
    config: dict[str, str] = {}


@app.post("/query")
def query(q: str, temperature: float = 0) -> str:
    return q.upper()


@app.post("/form")
def form(prompt: Annotated[str, Form()]) -> dict[str, str]:
    return {"reply": prompt.upper()}


@app.post("/string", response_class=PlainTextResponse)
def string(text: Annotated[str, Body()]) -> str:
    return text.upper()


@app.post("/chat/")
def chat(request: Chat) -> Message:
    return Message(role="assistant", content=request.messages[-1].content.upper())


@app.post("/bots/{bot}/invoke")
def invoke(bot: str, request: Invocation) -> dict[str, str]:
    return {"output": request.input.topic.upper()}


@mounted.post("/ask")
def ask(request: Topic) -> dict[str, dict[str, str]]:
    return {"data": {"answer": request.topic.upper()}}
