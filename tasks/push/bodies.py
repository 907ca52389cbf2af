"""From logged events to the bodies of calls. The same events always give the same bodies, which retries rely on."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from a2a_platform.protocol.base import Struct
from a2a_platform.protocol.types import INTERRUPTED, TERMINAL, merge_artifact

MAX_BYTES = 256_000
_SHORTEST_SPLIT = 4096

Encode = Callable[[Struct], bytes]


class Logged(NamedTuple):
    number: int
    event: Struct


@dataclass(frozen=True, slots=True)
class Call:
    """Carries events `first` to `last`, or the numbered piece of one event that is too large for a call."""

    first: int
    last: int
    body: bytes
    # The task's new state, if the event is one.
    state: str = ""
    piece: int = 0
    more_pieces: bool = False

    @property
    def ending(self) -> bool:
        return self.state in TERMINAL

    @property
    def essential(self) -> bool:
        return self.ending or self.state in INTERRUPTED


def state_of(event: Struct) -> str:
    carrier = event.get("statusUpdate") or event.get("task")
    return carrier["status"]["state"] if carrier else ""


def leading(events: Sequence[Logged], encode: Encode, fit: Encode) -> list[Call]:
    """The call that takes as many of the first events as it can; or several calls, if the first event needs them.

    `fit` encodes what may be too large and cannot be cut.
    """
    first, event = events[0]
    if "artifactUpdate" not in event:
        return [Call(first, first, fit(event), state_of(event))]
    if len(body := encode(event)) > MAX_BYTES:
        pieces = [fit({"artifactUpdate": piece}) for piece in _split(event["artifactUpdate"], encode)]
        return [Call(first, first, piece, "", index, index + 1 < len(pieces)) for index, piece in enumerate(pieces)]
    # Merging drops all envelopes but one, so the sum of the separate bodies is an upper bound.
    chunks, size = [event["artifactUpdate"]], len(body)
    for _, later in events[1:]:
        if not _continues(chunks[-1], later.get("artifactUpdate")) or (size := size + len(encode(later))) > MAX_BYTES:
            break
        chunks.append(later["artifactUpdate"])
    if len(chunks) > 1:
        body = encode({"artifactUpdate": _merged(chunks)})
    return [Call(first, events[len(chunks) - 1].number, body)]


def _continues(chunk: Struct, later: Struct | None) -> bool:
    return (
        later is not None
        and later.get("append", False)
        and not chunk.get("lastChunk")
        and later["artifact"]["artifactId"] == chunk["artifact"]["artifactId"]
        and later.get("metadata") == chunk.get("metadata")
    )


def _merged(chunks: list[Struct]) -> Struct:
    artifacts: dict[str, Struct] = {}
    for chunk in chunks:
        merge_artifact(artifacts, chunk)
    [artifact] = artifacts.values()
    return {**chunks[0], "artifact": artifact} | ({"lastChunk": True} if chunks[-1].get("lastChunk") else {})


def _split(update: Struct, encode: Encode) -> Iterator[Struct]:
    """Halve by parts, then by text, for as far as that goes."""
    body = encode({"artifactUpdate": update})
    artifact = update["artifact"]
    halves = _halves(artifact["parts"]) if len(body) > MAX_BYTES else None
    if halves is None:
        yield update
        return
    opening = {name: value for name, value in update.items() if name != "lastChunk"}
    yield from _split({**opening, "artifact": {**artifact, "parts": halves[0]}}, encode)
    rest = {"artifactId": artifact["artifactId"], "parts": halves[1]}
    yield from _split({**update, "artifact": rest, "append": True}, encode)


def _halves(parts: list[Struct]) -> tuple[list[Struct], list[Struct]] | None:
    if len(parts) > 1:
        return parts[: len(parts) // 2], parts[len(parts) // 2 :]
    text = parts[0].get("text", "")
    if len(text) < _SHORTEST_SPLIT:
        return None
    later = {name: value for name, value in parts[0].items() if name != "metadata"}
    return [{**parts[0], "text": text[: len(text) // 2]}], [{**later, "text": text[len(text) // 2 :]}]
