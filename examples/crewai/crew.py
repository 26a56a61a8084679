"""A CrewAI support crew that takes its tools from an MCP server."""

import os

from crewai import LLM, Agent, Crew, Task
from crewai.mcp import MCPServerHTTP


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
