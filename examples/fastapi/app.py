"""A help-desk agent with a synchronous route and a 202 route. Rules stand in for a model."""

import asyncio
import re
import uuid
from typing import Literal

from fastapi import BackgroundTasks, FastAPI, HTTPException
from pydantic import BaseModel

app = FastAPI(title="Help-desk agent")

ORDERS = {"A1": "shipped on 3 May", "B2": "being packed"}


class Question(BaseModel):
    question: str
    session_id: str | None = None


class Answer(BaseModel):
    answer: str


class Job(BaseModel):
    job_id: str
    status: Literal["queued", "running", "completed", "failed"] = "queued"
    result: str | None = None


order_by_session: dict[str, str] = {}
jobs: dict[str, Job] = {}


def respond(asked: Question) -> str:
    """Says where an order is. A later question in the session may leave the order out."""
    named = re.search(r"\b[A-Z]\d+\b", asked.question)
    order = named.group() if named else order_by_session.get(asked.session_id or "")
    if order is None:
        return "Which order do you mean?"
    if asked.session_id:
        order_by_session[asked.session_id] = order
    if order not in ORDERS:
        return f"I cannot find order {order}."
    return f"Order {order}: {ORDERS[order]}."


@app.post("/ask")
async def ask(asked: Question) -> Answer:
    return Answer(answer=respond(asked))


async def work(job: Job, asked: Question) -> None:
    job.status = "running"
    await asyncio.sleep(0.3)
    job.result, job.status = respond(asked), "completed"


@app.post("/jobs", status_code=202)
async def start_job(asked: Question, background: BackgroundTasks) -> Job:
    job = Job(job_id=uuid.uuid4().hex)
    jobs[job.job_id] = job
    background.add_task(work, job, asked)
    return job


@app.get("/jobs/{job_id}")
async def get_job(job_id: str) -> Job:
    if job_id not in jobs:
        raise HTTPException(404, "There is no such job.")
    return jobs[job_id]
