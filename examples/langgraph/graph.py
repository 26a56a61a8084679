"""A LangGraph support agent that takes its tools from the MCP server named in the run's config."""

import os
from typing import Any

from langchain.agents import create_agent
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, tool
from langchain_mcp_adapters.client import MultiServerMCPClient
from langchain_openai import ChatOpenAI
from langgraph.pregel import Pregel
from langgraph.types import interrupt

MODEL = ChatOpenAI(model=os.environ["OPENAI_MODEL"])
PROMPT = "You handle refunds. Look the order up first, and ask a person before you refund more than 100."


@tool
def ask_person(question: str) -> str:
    """Ask a person, and wait for the answer."""
    return str(interrupt(question))


async def make_graph(config: RunnableConfig) -> Pregel[Any, Any, Any, Any]:
    tools: list[BaseTool] = [ask_person]
    # The server also builds the graph just to read its schema, with no URL.
    if url := config.get("configurable", {}).get("mcp_url"):
        tools += await MultiServerMCPClient(
            {"shop": {"transport": "streamable_http", "url": url}}
        ).get_tools()
    return create_agent(MODEL, tools, system_prompt=PROMPT)
