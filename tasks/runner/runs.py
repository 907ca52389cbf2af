"""One claimed task, from its program's start to the run's last word."""

import asyncio
import logging
from functools import partial
from typing import Any

from django.conf import settings

from a2a_platform.protocol import json
from a2a_platform.protocol.types import Message
from a2a_platform.sdk.execution import failure
from a2a_platform.sdk.host import Hold, Identity, Invocation, Op, Park
from a2a_platform.telemetry import logs, traces
from agents import runtimes
from tasks.lifecycle.claims import Claimed
from tasks.runner.host import DatabaseHost, patiently

logger = logging.getLogger(__name__)


def make_host(claimed: Claimed) -> DatabaseHost:
    return DatabaseHost(claimed.draft, json.loads(claimed.request))


async def run(claimed: Claimed, host: DatabaseHost) -> None:
    request = host.started_with
    about = {"tenant": request["tenant"], "agent": request["agent"], "task": claimed.draft.id}
    logs.about(**about)
    last_word: list[Op] = [Park([])]
    try:
        with traces.span("run", request.get("traceparent", ""), **about):
            host.span = traces.headers()
            program = await patiently(partial(runtimes.load, claimed.draft.revision_id))
            await program.execute(await _invocation(claimed, host, program.config), host)
    except runtimes.HandlerMissing as missing:
        last_word = [Hold(missing.reason)]
    except Exception as error:
        # The platform's fault and not the handler's, such as storage that cannot be read, so the task is kept.
        logger.exception("A task could not be run")
        last_word = [*failure(error)[:1], Hold("The platform could not run this task, and will try again.")]
    if not host.over:
        await asyncio.shield(host.commit(last_word))


async def _invocation(claimed: Claimed, host: DatabaseHost, config: Any) -> Invocation:
    task, request = claimed.draft, host.started_with
    return Invocation(
        task.id,
        task.context_id,
        Message.model_validate(json.loads(claimed.message)),
        tenant=request["tenant"],
        tenant_id=task.tenant_id,
        agent=request["agent"],
        caller=Identity(**request.get("caller", {})),
        metadata=request.get("metadata", {}),
        accepted_output_modes=request.get("accepted_output_modes", []),
        extensions=request.get("extensions", []),
        config=config.model_dump(mode="json"),
        callback_base=f"{settings.A2A_PUBLIC_URL}/callbacks/{task.id}",
        journal=await host.load_journal(),
        cancelled=task.finished,
    )
