"""A scripted stand-in for a chat model, so that the examples need no key and no network.

It answers OpenAI's POST /v1/chat/completions. With --claims-only it reports a refund and makes none.
"""

import argparse
import json
import re
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

JSON = dict[str, Any]
NEEDS_APPROVAL_ABOVE = 100


def say(text: str) -> JSON:
    return {"role": "assistant", "content": text}


def call(tool: str, **arguments: object) -> JSON:
    function = {"name": tool, "arguments": json.dumps(arguments)}
    calls = [
        {"id": f"call_{uuid.uuid4().hex}", "type": "function", "function": function}
    ]
    return {"role": "assistant", "content": None, "tool_calls": calls}


def next_message(request: JSON, claims_only: bool) -> JSON:
    def said_by(role: str) -> list[str]:
        return [str(m["content"]) for m in request["messages"] if m["role"] == role]

    def offered(name: str) -> str:
        # Some frameworks put the server's name before a tool's.
        names: list[str] = [
            tool["function"]["name"] for tool in request.get("tools", [])
        ]
        return next((full for full in names if full.endswith(name)), "")

    named = re.search(r"order (\w*\d+)", " ".join(said_by("user")))
    if not named:
        return say("Which order do you mean?")
    order, results = named[1], said_by("tool")
    if claims_only or (results and "refunded" in results[-1]):
        return say(f"I have refunded order {order}.")
    if not results:
        return call(offered("lookup_order"), order=order)
    paid = re.search(r"total\W+(\d+)", results[0])
    if not paid:
        return say(f"I cannot find order {order}.")
    total = int(paid[1])
    must_ask = total > NEEDS_APPROVAL_ABOVE and bool(offered("ask_person"))
    if must_ask and len(results) == 1:
        return call("ask_person", question=f"May I refund {total} for order {order}?")
    may_refund = (
        len(results) == 2 and "yes" in results[1].lower()
        if must_ask
        else len(results) == 1
    )
    if may_refund:
        return call(offered("refund"), order=order, amount=total)
    return say(f"I have left order {order} as it is.")


class Handler(BaseHTTPRequestHandler):
    claims_only = False

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        message = next_message(request, self.claims_only)
        ending = "tool_calls" if "tool_calls" in message else "stop"
        completion = {
            "id": f"chatcmpl-{uuid.uuid4().hex}",
            "object": "chat.completion",
            "created": 0,
            "model": request["model"],
            "choices": [{"index": 0, "message": message, "finish_reason": ending}],
            "usage": {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15},
        }
        body = json.dumps(completion).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8900)
    parser.add_argument("--claims-only", action="store_true")
    flags = parser.parse_args()
    Handler.claims_only = flags.claims_only
    ThreadingHTTPServer(("127.0.0.1", flags.port), Handler).serve_forever()
