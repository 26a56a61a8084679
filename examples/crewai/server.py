"""Serves the crew behind the inputs, kickoff and status routes of a CrewAI AMP deployment."""

import argparse
import uuid
from typing import Any

import uvicorn
from crew import make_crew
from crewai import CrewOutput
from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

executions: dict[str, dict[str, Any]] = {}


def execute(kickoff_id: str, inputs: dict[str, str]) -> None:
    try:
        output = make_crew(inputs.get("mcp_url")).kickoff(inputs=inputs)
        assert isinstance(output, CrewOutput)  # the crew does not stream
        tasks = [
            {"task_id": task.name, "agent": task.agent, "output": task.raw}
            for task in output.tasks_output
        ]
        executions[kickoff_id] = {
            "status": "completed",
            "result": {"output": output.raw, "tasks": tasks},
        }
    except Exception as error:  # noqa: BLE001 - any failure must end the execution
        executions[kickoff_id] = {"status": "error", "error": str(error)}


async def required_inputs(_: Request) -> JSONResponse:
    return JSONResponse({"inputs": sorted(make_crew(None).fetch_inputs())})


async def kickoff(request: Request) -> JSONResponse:
    inputs, kickoff_id = (await request.json())["inputs"], str(uuid.uuid4())
    executions[kickoff_id] = {"status": "running"}
    return JSONResponse(
        {"kickoff_id": kickoff_id},
        background=BackgroundTask(execute, kickoff_id, inputs),
    )


async def status(request: Request) -> JSONResponse:
    if execution := executions.get(request.path_params["kickoff_id"]):
        return JSONResponse(execution)
    return JSONResponse({"error": "Execution not found"}, status_code=404)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8902)
    routes = [
        Route("/inputs", required_inputs),
        Route("/kickoff", kickoff, methods=["POST"]),
        Route("/status/{kickoff_id}", status),
    ]
    uvicorn.run(
        Starlette(routes=routes),
        host="127.0.0.1",
        port=parser.parse_args().port,
        log_level="warning",
    )
