"""Runs one specialist module for agentv, over JSON lines, and provides the src.* helpers that it imports."""

import importlib
import json
import os
import sys
import threading
import time
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

# The protocol gets its own descriptors, so that whatever a module prints or reads cannot disturb it.
requests = os.fdopen(os.dup(0), encoding="utf-8")
replies = os.fdopen(os.dup(1), "w", encoding="utf-8")
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
os.dup2(2, 1)
sys.stdout = sys.stderr
turn = threading.Lock()


@dataclass(frozen=True)
class AgentContext:
    use_case_id: str
    config: dict[str, Any]
    prompts_dir: str | None = None
    min_id: int | None = None
    max_id: int | None = None
    upstream_results: dict[str, dict[str, Any]] = field(default_factory=dict)
    agent_name: str = ""
    prompt_section: str = ""

    def upstream(self, name: str) -> dict[str, Any]:
        return self.upstream_results.get(name) or {}

    def agent_config(self) -> dict[str, Any]:
        own = self.config.get(self.agent_name)
        return own if isinstance(own, dict) else {}


class StorageError(RuntimeError):
    pass


class StorageConnectionError(StorageError):
    pass


class StorageHTTPError(StorageError):
    pass


class StorageContractError(StorageError):
    pass


STORAGE_ERRORS = (
    StorageError,
    StorageConnectionError,
    StorageHTTPError,
    StorageContractError,
)
RAISED: dict[str, type[Exception]] = {
    c.__name__: c for c in (*STORAGE_ERRORS, KeyError, FileNotFoundError, TypeError)
}


def plain(unknown: object) -> object:
    """Spells what json does not know but modules often return."""
    if isinstance(unknown, Mapping):
        return dict(unknown)
    if isinstance(unknown, os.PathLike):
        return os.fspath(unknown)
    if hasattr(unknown, "tolist"):  # NumPy
        return unknown.tolist()
    raise TypeError(f"{type(unknown).__name__} cannot be written as JSON")


def encode(message: dict[str, Any]) -> str:
    return json.dumps(message, allow_nan=False, default=plain) + "\n"


def send(line: str) -> None:
    replies.write(line)
    replies.flush()


def ask(helper: str, arguments: dict[str, Any]) -> Any:
    with turn:
        send(encode({"id": 0, "method": helper, "params": arguments}))
        reply = json.loads(requests.readline())["result"]
    if "raised" in reply:
        raise RAISED.get(reply["raised"], RuntimeError)(reply["message"])
    return reply["value"]


def get_detections(
    label: str | None = None,
    min_confidence: float | None = None,
    limit: int | None = 500,
    min_id: int | None = None,
    max_id: int | None = None,
) -> Any:
    return ask("get_detections", locals())


def get_summary(min_id: int | None = None, max_id: int | None = None) -> Any:
    return ask("get_summary", locals())


def is_fallback_mode() -> Any:
    return ask("is_fallback_mode", {})


def load_fallback_policy(path: str | None = None) -> Any:
    return ask("load_fallback_policy", locals())


def call_llm(
    system_prompt: str,
    user_message: str,
    model: str | None = None,
    max_tokens: int = 2048,
    temperature: float = 0.2,
) -> Any:
    return ask("call_llm", locals())


def get_section(
    use_case_id: str,
    section: str,
    prompts_dir: str | None = None,
    prompt_text: str | None = None,
) -> Any:
    return ask("get_section", locals())


def load_prompt_file(use_case_id: str, prompts_dir: str | None = None) -> Any:
    return ask("load_prompt_file", locals())


def load_config(path: str | None = None) -> Any:
    return ask("load_config", locals())


def provide(name: str, *members: Callable[..., Any]) -> None:
    """Adds a module. One without members is a package, which also finds the plant's files under that name."""
    module = sys.modules[name] = ModuleType(name)
    for member in members:
        setattr(module, member.__name__, member)
    if not members:
        module.__path__ = [
            os.path.join(os.path.abspath(entry), *name.split(".")) for entry in sys.path
        ]
    parent, _, own = name.rpartition(".")
    if parent:
        setattr(sys.modules[parent], own, module)


def handle(method: str, params: dict[str, Any]) -> Any:
    run = getattr(importlib.import_module(params["module"]), "run", None)
    if not callable(run):
        raise TypeError("it has no function run(context)")
    return run(AgentContext(**params["context"])) if method == "run" else None


def follow_parent(parent: int) -> None:
    """Ends a module that hangs after the service was killed, and so will never see its input end."""
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


def main() -> None:
    for package in ("src", "src.agents", "src.utility"):
        provide(package)
    provide("src.agents.context", AgentContext)
    provide("src.utility.storage_client", get_detections, get_summary, *STORAGE_ERRORS)
    provide("src.utility.llm_client", is_fallback_mode, load_fallback_policy, call_llm)
    provide("src.utility.prompt_loader", get_section, load_prompt_file)
    provide("src.utility.config_loader", load_config)
    threading.Thread(target=follow_parent, args=(os.getppid(),), daemon=True).start()

    # A thread that a module leaves behind may ask only during a run.
    turn.acquire()
    while line := requests.readline():
        request = json.loads(line)
        turn.release()
        try:
            reply = encode(
                {
                    "id": request["id"],
                    "result": {"value": handle(request["method"], request["params"])},
                }
            )
        except (Exception, SystemExit) as raised:  # noqa: BLE001 (any fault is the answer)
            if request["method"] == "run":
                traceback.print_exc()
            name = type(raised).__name__
            reply = encode(
                {
                    "id": request["id"],
                    "result": {"raised": name, "message": str(raised) or name},
                }
            )
        turn.acquire()
        send(reply)


if __name__ == "__main__":
    main()
