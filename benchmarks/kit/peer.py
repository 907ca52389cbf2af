"""The timed agent on the official SDK and PostgreSQL, as quick as its options allow.

Mode `plain` is its database task store. Mode `cluster` is its versioned store with the event table that lets one
process stream another's task.
"""

import asyncio
import hmac
import os
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import httpx
from a2a.helpers import new_task_from_user_message
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.cluster import DatabaseTaskEventStream, VersionedDatabaseTaskStore
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes, create_rest_routes
from a2a.server.tasks import (
    BasePushNotificationSender,
    DatabasePushNotificationConfigStore,
    DatabaseTaskStore,
    TaskUpdater,
)
from a2a.types import AgentCapabilities, AgentCard, Part
from google.protobuf.json_format import Parse
from sqlalchemy import text
from sqlalchemy.ext.asyncio import create_async_engine
from starlette.applications import Starlette
from starlette.responses import Response


class Worker(AgentExecutor):
    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        said = context.get_user_input()
        command, _, argument = said.partition(" ")
        if not context.current_task:
            await event_queue.enqueue_event(new_task_from_user_message(context.message))
        updater = TaskUpdater(event_queue, context.task_id, context.context_id)
        await updater.start_work()
        if command in ("chunks", "ticks"):
            count = int(argument)
            if command == "ticks":
                await asyncio.sleep(2)
            for number in range(count):
                if command == "ticks":
                    await asyncio.sleep(0.037)
                part = Part(text=f"{number if command == 'chunks' else time.time()} ")
                await updater.add_artifact([part], "out", append=number > 0, last_chunk=number == count - 1)
        elif command == "chat" or (context.current_task and said != "bye"):
            await updater.requires_input(updater.new_agent_message([Part(text="And?")]))
            return
        else:
            await updater.add_artifact([Part(text=said)], last_chunk=True)
        await updater.complete()

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


engine = create_async_engine(os.environ["PEER_DATABASE"].replace("postgres:", "postgresql+asyncpg:"), pool_size=20)
card = AgentCard(name="Worker", capabilities=AgentCapabilities(streaming=True, push_notifications=True))
Parse(os.environ.get("PEER_CARD", "{}"), card, ignore_unknown_fields=True)
stores: dict[str, Any] = {"task_store": DatabaseTaskStore(engine)}
if os.environ["PEER_MODE"] == "cluster":
    stores = {"task_store": VersionedDatabaseTaskStore(engine), "event_stream": DatabaseTaskEventStream(engine)}
senders = {}
if os.environ["PEER_PUSH"]:
    stores["push_config_store"] = DatabasePushNotificationConfigStore(engine)
    senders["push_sender"] = BasePushNotificationSender(httpx.AsyncClient(trust_env=False), stores["push_config_store"])
handler = DefaultRequestHandler(Worker(), agent_card=card, **stores, **senders)


@asynccontextmanager
async def lifespan(_: Starlette) -> AsyncIterator[None]:
    # The workers would race to create the tables.
    async with engine.begin() as connection:
        await connection.execute(text("SELECT pg_advisory_xact_lock(1)"))
        for store in stores.values():
            await store.initialize()
    yield


routes = [
    *create_agent_card_routes(card, card_url="/a2a/.well-known/agent-card.json"),
    *create_jsonrpc_routes(handler, "/a2a", enable_v0_3_compat=True),
    *create_rest_routes(handler, path_prefix="/a2a"),
]
served = Starlette(routes=routes, lifespan=lifespan)
expected = f"Bearer {os.environ['PEER_TOKEN']}".encode()


async def app(scope: Any, receive: Any, send: Any) -> None:
    """Authentication at its cheapest: one fixed token."""
    known = scope["type"] != "http" or hmac.compare_digest(dict(scope["headers"]).get(b"authorization", b""), expected)
    await (served if known else Response(status_code=401))(scope, receive, send)
