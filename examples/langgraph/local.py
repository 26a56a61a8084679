"""Serves a graph that is only a Python object to the local protocol: JSON in, JSON out."""

import asyncio
import json
import sys
from typing import Any

from graph import make_graph


async def answer(request: dict[str, Any]) -> dict[str, str]:
    graph = await make_graph({"configurable": {"mcp_url": request.get("mcp_url")}})
    state = await graph.ainvoke({"messages": [("user", request["task_description"])]})
    if "__interrupt__" in state:
        return {
            "action": "error",
            "summary": "The graph paused, and has no thread to resume.",
        }
    return {"action": "final_answer", "summary": state["messages"][-1].text}


json.dump(asyncio.run(answer(json.load(sys.stdin))), sys.stdout)
