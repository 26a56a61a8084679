"""A CrewAI support crew that takes its tools from an MCP server."""

import asyncio
import os
import sys
from collections.abc import Awaitable
from typing import Any

from crewai import LLM, Agent, Crew, Task
from crewai.mcp import MCPServerHTTP

if sys.version_info < (3, 12):
    # Here wait_for runs its work in another task, and CrewAI 1.15 then reports each MCP call
    # as failed ("no running event loop") while it disconnects. Later Pythons need none of this.
    async def wait_in_this_task(work: Awaitable[Any], timeout: float | None) -> Any:
        async with asyncio.timeout(timeout):
            return await work

    asyncio.wait_for = wait_in_this_task  # type: ignore[assignment]


def make_crew(mcp_url: str | None) -> Crew:
    clerk = Agent(
        role="Support clerk",
        goal="Settle refund requests",
        backstory="You look an order up before you refund it.",
        llm=LLM(
            model=f"openai/{os.environ['OPENAI_MODEL']}",
            base_url=os.environ.get("OPENAI_BASE_URL"),
        ),
        mcps=[MCPServerHTTP(url=mcp_url)] if mcp_url else None,
    )
    settle = Task(
        name="settle",
        description="{request}",
        expected_output="One sentence for the customer.",
        agent=clerk,
    )
    return Crew(agents=[clerk], tasks=[settle])
