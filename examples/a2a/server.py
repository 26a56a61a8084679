"""Serves the support agent of ../mcp with the official A2A SDK, in versions 1.0 and 0.3."""

import argparse
from collections import defaultdict

import uvicorn
from a2a.helpers import new_task_from_user_message, new_text_part
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import (
    create_agent_card_routes,
    create_jsonrpc_routes,
    create_rest_routes,
)
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, AgentInterface, AgentSkill
from starlette.applications import Starlette
from support import Support


class SupportExecutor(AgentExecutor):
    def __init__(self) -> None:
        self.conversations: defaultdict[str, Support] = defaultdict(Support)

    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        assert context.message
        task = context.current_task
        if task is None:
            task = new_task_from_user_message(context.message)
            await event_queue.enqueue_event(task)
        updater = TaskUpdater(event_queue, task.id, task.context_id)
        await updater.start_work()
        mcp_url = str(context.message.metadata["mcp_url"])
        reply = await self.conversations[task.context_id].reply(
            context.get_user_input(), mcp_url
        )
        if reply.is_question:
            await updater.requires_input(
                updater.new_agent_message([new_text_part(reply.text)])
            )
        else:
            await updater.add_artifact([new_text_part(reply.text)], name="answer")
            await updater.complete()

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        assert context.task_id and context.context_id
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


def make_app(origin: str) -> Starlette:
    card = AgentCard(
        name="Support",
        description="Handles refunds.",
        version="1.0.0",
        supported_interfaces=[
            AgentInterface(
                url=origin + path, protocol_binding=binding, protocol_version=version
            )
            for version in ("1.0", "0.3")
            for binding, path in (("JSONRPC", "/rpc"), ("HTTP+JSON", "/rest"))
        ],
        capabilities=AgentCapabilities(streaming=True),
        default_input_modes=["text/plain"],
        default_output_modes=["text/plain"],
        skills=[
            AgentSkill(
                id="refund",
                name="Refund",
                description="Refunds an order.",
                tags=["orders"],
            )
        ],
    )
    handler = DefaultRequestHandler(SupportExecutor(), InMemoryTaskStore(), card)
    return Starlette(
        routes=[
            *create_agent_card_routes(card),
            *create_jsonrpc_routes(handler, "/rpc", enable_v0_3_compat=True),
            *create_rest_routes(handler, path_prefix="/rest", enable_v0_3_compat=True),
        ]
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8903)
    port = parser.parse_args().port
    uvicorn.run(
        make_app(f"http://127.0.0.1:{port}"),
        host="127.0.0.1",
        port=port,
        log_level="warning",
    )
