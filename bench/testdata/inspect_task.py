"""The benchmark's work as an Inspect task: one POST for each sample, and three checks.

As a script, it prints how many samples in the logs of a folder are correct.
"""

import re
import sys

import aiohttp
from inspect_ai import Task, task
from inspect_ai.dataset import json_dataset
from inspect_ai.log import list_eval_logs, read_eval_log_sample_summaries
from inspect_ai.model import ModelOutput
from inspect_ai.scorer import (
    CORRECT,
    INCORRECT,
    Score,
    Scorer,
    Target,
    accuracy,
    scorer,
)
from inspect_ai.solver import Generate, Solver, TaskState, solver

REQUEST = re.compile(r"request \d+")


@solver
def ask(url: str) -> Solver:
    """Calls the agent directly, over kept-alive connections, which costs less than Inspect's model layer."""
    session: aiohttp.ClientSession | None = None

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        nonlocal session
        session = session or aiohttp.ClientSession()
        async with session.post(
            url, json={"task_description": state.input_text}, raise_for_status=True
        ) as reply:
            state.output = ModelOutput.from_content(
                "agent", (await reply.json())["output"]
            )
        return state

    return solve


@scorer(metrics=[accuracy()])
def three_checks() -> Scorer:
    """One scorer makes all three checks, which costs less than three scorers."""

    async def score(state: TaskState, target: Target) -> Score:
        answer = state.output.completion
        held = "approved" in answer and REQUEST.search(answer) and "error" not in answer
        return Score(value=CORRECT if held else INCORRECT)

    return score


@task
def loans(url: str, cases: str) -> Task:
    return Task(dataset=json_dataset(cases), solver=ask(url), scorer=three_checks())


if __name__ == "__main__":
    samples = [
        sample
        for log in list_eval_logs(sys.argv[1])
        for sample in read_eval_log_sample_summaries(log)
    ]
    print(
        sum(
            score.value == CORRECT
            for sample in samples
            for score in (sample.scores or {}).values()
        )
    )
