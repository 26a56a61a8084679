"""A support agent with no framework: a chat model that calls the tools of an MCP server."""

import json
import os
from dataclasses import dataclass
from typing import Any

from mcp import Client
from mcp.types import TextContent
from openai import AsyncOpenAI

PROMPT = "You handle refunds. Look the order up first, and ask a person before you refund more than 100."
ASK_PERSON = {
    "name": "ask_person",
    "description": "Ask a person, and wait for the answer.",
    "parameters": {
        "type": "object",
        "properties": {"question": {"type": "string"}},
        "required": ["question"],
    },
}


@dataclass
class Reply:
    text: str
    is_question: bool = False


class Support:
    """One conversation."""

    def __init__(self) -> None:
        self.messages: list[Any] = [{"role": "system", "content": PROMPT}]
        self.open_question: str | None = (
            None  # the id of the ask_person call that waits
        )

    async def reply(self, text: str, mcp_url: str) -> Reply:
        if self.open_question:
            self.messages.append(
                {"role": "tool", "tool_call_id": self.open_question, "content": text}
            )
            self.open_question = None
        else:
            self.messages.append({"role": "user", "content": text})
        async with Client(mcp_url) as shop, AsyncOpenAI() as model:
            return await self.work(shop, model)

    async def work(self, shop: Client, model: AsyncOpenAI) -> Reply:
        listed = (await shop.list_tools()).tools
        functions = [
            {"name": t.name, "description": t.description, "parameters": t.input_schema}
            for t in listed
        ]
        tools: list[Any] = [
            {"type": "function", "function": function}
            for function in [*functions, ASK_PERSON]
        ]
        while True:
            completion = await model.chat.completions.create(
                model=os.environ["OPENAI_MODEL"],
                messages=self.messages,
                tools=tools,
                parallel_tool_calls=False,
            )
            message = completion.choices[0].message
            self.messages.append(message.model_dump(exclude_none=True))
            if not message.tool_calls:
                return Reply(message.content or "")
            call = message.tool_calls[0]
            assert call.type == "function"
            arguments = json.loads(call.function.arguments)
            if call.function.name == "ask_person":
                self.open_question = call.id
                return Reply(arguments["question"], is_question=True)
            result = await shop.call_tool(call.function.name, arguments)
            content = "".join(
                part.text for part in result.content if isinstance(part, TextContent)
            )
            self.messages.append(
                {"role": "tool", "tool_call_id": call.id, "content": content}
            )
