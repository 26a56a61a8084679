"""Two custom metrics for agentv. It needs only Python's standard library.

agentv list-metrics --plugin examples/plugin/metrics.py
"""

import json
import sys
from collections.abc import Callable
from typing import Any, TypedDict


class Call(TypedDict):
    name: str
    arguments: dict[str, Any]
    result: Any
    failed: bool


class Case(TypedDict):
    """The part of a `score` request that these metrics read."""

    metric: str
    parameters: dict[str, Any]
    answer: str
    tool_calls: list[Call]


class Score(TypedDict):
    score: float | None  # None: there is too little to tell
    reason: str


def brevity(case: Case) -> Score:
    """1 for an answer within max_words, falling as it grows."""
    words = len(case["answer"].split())
    if words == 0:
        return {"score": 0, "reason": "The answer is empty."}
    limit = int(case["parameters"].get("max_words", 50))
    return {"score": min(1, limit / words), "reason": f"It has {words} words."}


def quotes_tool_result(case: Case) -> Score:
    """1 if the answer repeats a field of the last result that has it."""
    field = case["parameters"]["field"]
    for call in reversed(case["tool_calls"]):
        if (
            not call["failed"]
            and isinstance(call["result"], dict)
            and field in call["result"]
        ):
            wanted = str(call["result"][field])
            words = [word.strip(".,;:!?()") for word in case["answer"].split()]
            return {
                "score": float(wanted in words),
                "reason": f"{call['name']} returned {wanted}.",
            }
    return {"score": None, "reason": f"No tool returned {field}."}


METRICS: dict[str, tuple[Callable[[Case], Score], dict[str, str]]] = {
    "brevity": (brevity, {"max_words": "50 by default."}),
    "quotes_tool_result": (quotes_tool_result, {"field": "A key of a tool's result."}),
}


def answer(method: str, params: Case) -> object:
    if method == "describe":
        return {
            "metrics": [
                {"name": name, "description": measure.__doc__, "parameters": parameters}
                for name, (measure, parameters) in METRICS.items()
            ]
        }
    measure, _ = METRICS[params["metric"]]
    return measure(params)


def main() -> None:
    for line in sys.stdin.buffer:  # bytes, so that the locale's encoding plays no part
        request = json.loads(line)
        try:
            reply = {"result": answer(request["method"], request["params"])}
        except (KeyError, TypeError, ValueError) as error:
            reply = {"error": repr(error)}
        print(json.dumps({"id": request["id"], **reply}), flush=True)


if __name__ == "__main__":
    main()
