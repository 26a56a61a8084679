"""Small graphs, one for each way in which a LangGraph run can end."""

from dataclasses import dataclass
from typing import Any, TypedDict

from graph import MODEL
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import interrupt


def says(text: str) -> dict[str, Any]:
    return {"messages": [AIMessage(text)]}


def single(
    node: Any, state: Any = MessagesState, context: Any = None, **options: Any
) -> Any:
    return (
        StateGraph(state, context)
        .add_node("work", node)
        .add_edge(START, "work")
        .compile(**options)
    )


def crash(state: MessagesState) -> None:
    raise ValueError("the ledger is locked")


class Question(TypedDict):
    question: str
    answer: str


@dataclass
class Settings:
    tone: str = "plain"


def with_settings(state: MessagesState, runtime: Runtime[Settings]) -> dict[str, Any]:
    return says(f"tone {(runtime.context or Settings()).tone}")


@tool
def lookup_order(order: str) -> str:
    """Look up what was paid for an order."""
    return "total 40"


@tool
def refund(order: str, amount: float) -> str:
    """Refund an amount of an order."""
    return "refunded"


counts = single(lambda state: says(f"{len(state['messages'])} messages"))
crashes = single(crash)
silent = single(lambda state: {})
plain = single(lambda state: {"answer": state["question"].upper()}, Question)
configured = single(with_settings, context=Settings)
stops = single(
    lambda state: says(f"ran after {state['messages'][-1].content}"),
    interrupt_before=["work"],
)
confirms = single(lambda state: says(f"got {interrupt({'question': 'Sure?'})!r}"))
nested = single(create_agent(MODEL, [lookup_order, refund]))
reviewed = create_agent(
    MODEL,
    [lookup_order, refund],
    middleware=[HumanInTheLoopMiddleware({"refund": True})],
)
asks_twice = (
    StateGraph(MessagesState)
    .add_node("left", lambda state: {"messages": [("user", interrupt("Left?"))]})
    .add_node("right", lambda state: {"messages": [("user", interrupt("Right?"))]})
    .add_node(
        "join",
        lambda state: says(" ".join(sorted(m.content for m in state["messages"][1:]))),
    )
    .add_edge(START, "left")
    .add_edge(START, "right")
    .add_edge(["left", "right"], "join")
    .compile()
)
