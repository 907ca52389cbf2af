"""Content on its way to the remote agent and back. Neither side ever sees the other's ids."""

from a2a_platform.protocol import json
from a2a_platform.protocol.base import Struct
from a2a_platform.protocol.ids import derived_id, new_id
from a2a_platform.protocol.types import Message, Part, Role
from a2a_platform.sdk import Refused, Rejected, Run
from a2a_platform.sdk.host import FILE_SCHEME

# Counts relays in a request's metadata, so that agents which lead back to each other do not call for ever.
HOPS = "a2a-platform/hops"
_MAX_HOPS = 8


def request(run: Run, message: Message, turn: int, remote_ids: dict[str, str]) -> Struct:
    """Every caller is one client to the remote agent, so a caller's own message id could collide with another's."""
    hops = run.metadata.get(HOPS)
    hops = max(int(hops), 0) if isinstance(hops, int | float) else 0
    if hops >= _MAX_HOPS:
        raise Rejected(f"This message has passed through {_MAX_HOPS} remote agents, which probably form a loop.")
    fields = {
        "message_id": derived_id(run.task_id, str(turn)),
        "task_id": "",
        "context_id": "",
        "reference_task_ids": [remote_ids[ours] for ours in message.reference_task_ids if ours in remote_ids],
    }
    return {
        "message": message.model_copy(update=fields).to_wire(),
        "configuration": {"acceptedOutputModes": run.accepted_output_modes} if run.accepted_output_modes else {},
        "metadata": {**run.metadata, HOPS: hops + 1},
    }


async def inline_files(run: Run, parts: list[Struct]) -> None:
    """A stored file, as a parent task may pass one, means nothing outside the platform."""
    for index, wire in enumerate(parts):
        if wire.get("url", "").startswith(FILE_SCHEME):
            part, content = Part.from_wire(wire), bytearray()
            try:
                async for piece in run.read(part):
                    content += piece
                    if len(content) > json.MAX_BODY_BYTES:
                        raise Rejected("A file of more than 16 MiB cannot be passed to a remote agent.")
            except Refused as refusal:
                raise Rejected(str(refusal)) from None
            parts[index] = part.model_copy(update={"url": None, "raw": bytes(content)}).to_wire()


def own_parts(parts: list[Part]) -> list[Part]:
    """The remote agent has no files here to refer to."""
    return [Part(text=part.url) if part.url and part.url.startswith(FILE_SCHEME) else part for part in parts]


def own_message(message: Message | None) -> Message | None:
    if message is None:
        return None
    parts, metadata, extensions = own_parts(message.parts), message.metadata, message.extensions
    return Message(message_id=new_id(), role=Role.AGENT, parts=parts, metadata=metadata, extensions=extensions)
