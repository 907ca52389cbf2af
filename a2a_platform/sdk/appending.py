"""Chunks that a step appends to an artifact without having started it afresh. If it runs again, it takes them back."""

import asyncio
import zlib
from dataclasses import replace
from typing import TYPE_CHECKING

from a2a_platform.protocol import json
from a2a_platform.protocol.types import Artifact, Part, merge_artifact
from a2a_platform.sdk.host import Output, Record
from a2a_platform.sdk.journal import Place, following
from a2a_platform.sdk.state import RunState

if TYPE_CHECKING:
    from a2a_platform.sdk.steps import Step


async def put(state: RunState, place: Place, step: "Step", output: Output, size: int) -> None:
    """Each such chunk commits with the number and the checksum of the parts that this attempt has appended."""
    artifact = output.artifact
    name = artifact.artifact_id
    if not output.append or step.appended.get(name, ()) is None:
        step.appended[name] = None
        return state.put(place.scope, output, size)
    tally = Place(place.scope, following(step.key, f"appended {name}"), "output", f"appended to {name}")
    if name not in step.appended and (earlier := state.journal.entries.get(tally.key)):
        # Other writers wait, since the replacement would wipe out what they wrote after the artifact was read.
        state.taking_back[name] = asyncio.Event()
        try:
            output = await _in_place_of(state, output, *earlier.value)
        finally:
            state.taking_back.pop(name).set()
    count, checksum = step.appended.get(name) or (0, 0)
    value = step.appended[name] = (count + len(artifact.parts), _checksum(artifact.parts, checksum))
    now = state.host.now()
    entry = state.journal.entries[tally.key] = tally.entry("done", now, ended=now, value=list(value))
    state.put(place.scope, output, size)
    state.put(place.scope, Record(entry))


async def _in_place_of(state: RunState, output: Output, count: int, checksum: int) -> Output:
    """The whole artifact, with this chunk where an earlier attempt's were. Unless others have written since."""
    await state.outbox.flushed()
    name = output.artifact.artifact_id
    known = await state.host.request("artifact", {"id": name})
    if not known or _checksum(Artifact.model_validate(known).parts[-count:]) != checksum:
        return output
    artifacts = {name: {**known, "parts": known["parts"][:-count]}}
    merge_artifact(artifacts, {"artifact": output.artifact.to_wire(), "append": True})
    return replace(output, artifact=Artifact.model_validate(artifacts[name]), append=False)


def _checksum(parts: list[Part], start: int = 0) -> int:
    for part in parts:
        start = zlib.crc32(json.dumps(part.to_wire()).encode(), start)
    return start
