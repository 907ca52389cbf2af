"""Outputs: status messages, artifacts and streams, with large content moved to files on the way."""

import asyncio
import mimetypes
import time
from collections.abc import AsyncIterable, AsyncIterator
from contextlib import ExitStack
from contextvars import ContextVar
from pathlib import Path
from types import TracebackType
from typing import Any, Self

from a2a_platform.protocol import json
from a2a_platform.protocol.base import Struct
from a2a_platform.protocol.types import Artifact, Part
from a2a_platform.sdk import appending
from a2a_platform.sdk.content import to_parts, weight
from a2a_platform.sdk.errors import Misuse
from a2a_platform.sdk.host import Op, Output, Record, Status
from a2a_platform.sdk.journal import Place, digest
from a2a_platform.sdk.state import RunState

# Past these sizes content becomes a file. Text stays inline for longer, since clients expect to read it there.
INLINE_BYTES = 1024 * 1024
INLINE_TEXT = 16 * 1024 * 1024
_PIECE_BYTES = 1024 * 1024
_YIELD_SECONDS = 0.002

open_stream: ContextVar["Stream | None"] = ContextVar("a2a_stream", default=None)


def place_of(state: RunState, label: str, parts: list[Part] | None = None) -> Place:
    """Outputs count in order. Those from other asyncio tasks have no stable order, so they go by their content."""
    scope = state.journal.scope()
    if parts and state.journal.note_task(scope) is not scope.task:
        label = f"{label} {digest(json.dumps(parts))}"
    return state.journal.place("output", label, exclusive=False)


def is_replayed(state: RunState, place: Place) -> bool:
    """A step that runs again writes its outputs again, so only the top level's are journalled."""
    state.check(place.scope)
    return state.journal.find(place) is not None or state.invocation.cancelled


def mark(state: RunState, place: Place) -> None:
    if not place.scope.step:
        now = state.host.now()
        state.put(place.scope, Record(place.entry("done", now, ended=now)))


async def emit(state: RunState, place: Place, op: Op, size: int = 0) -> None:
    while type(op) is Output and (taken_back := state.taking_back.get(op.artifact.artifact_id)):
        await taken_back.wait()
    if (step := place.scope.step) and type(op) is Output:
        await appending.put(state, place, step, op, size)
    else:
        state.put(place.scope, op, size)
        mark(state, place)
    if state.outbox.full:
        with state.busy():
            await state.outbox.flushed()


async def status(state: RunState, place: Place, update: Status) -> None:
    if not is_replayed(state, place):
        await emit(state, place, update, weight(update.message.parts) if update.message else 0)


def is_file(content: Any) -> bool:
    return isinstance(content, Path | AsyncIterable)


async def artifact(
    state: RunState,
    place: Place,
    content: Any,
    labels: dict[str, Any],
    append: bool,
    last: bool,
    metadata: Struct | None,
) -> str:
    artifact_id: str = labels.pop("id") or place.key
    if not is_replayed(state, place):
        parts = await stored(state, content, labels.pop("media_type"), labels.pop("filename"))
        output = Output(Artifact(artifact_id=artifact_id, parts=parts, **labels), append, last, metadata)
        await emit(state, place, output, weight(parts))
    return artifact_id


async def stored(state: RunState, content: Any, media_type: str = "", filename: str = "") -> list[Part]:
    """`content` as parts, of which the large ones refer to files."""
    if isinstance(content, Path):
        filename = filename or content.name
        content = _read(content)
    if is_file(content):
        return [await _upload(state, content, Part(url="", media_type=media_type, filename=filename))]
    parts = to_parts(content, media_type, filename)
    for index, part in enumerate(parts):
        if weight([part]) > (INLINE_BYTES if part.kind == "raw" else INLINE_TEXT):
            parts[index] = await _upload(state, _pieces(_as_bytes(part)), part)
    return parts


async def _read(path: Path) -> AsyncIterator[bytes]:
    with await asyncio.to_thread(path.open, "rb") as file:
        while piece := await asyncio.to_thread(file.read, _PIECE_BYTES):
            yield piece


async def _pieces(content: bytes) -> AsyncIterator[bytes]:
    yield content


def _as_bytes(part: Part) -> bytes:
    if part.raw is not None:
        return part.raw
    return (json.dumps(part.data) if part.text is None else part.text).encode()


class _Upload:
    def __init__(self, state: RunState, like: Part) -> None:
        self._host = state.host
        self._like = like
        self._handle = ""
        self._buffer = bytearray()

    async def write(self, content: bytes) -> None:
        for start in range(0, len(content), _PIECE_BYTES):
            self._buffer += content[start : start + _PIECE_BYTES]
            if len(self._buffer) >= _PIECE_BYTES:
                await self._send()

    async def _send(self) -> None:
        self._handle = self._handle or await self._host.request("file.open", {})
        piece, self._buffer = bytes(self._buffer), bytearray()
        await self._host.write_file(self._handle, piece)

    async def close(self) -> Part:
        await self._send()
        like = self._like
        usual = {"text": "text/plain; charset=utf-8", "data": "application/json"}.get(like.kind)
        media_type = like.media_type or usual or mimetypes.guess_type(like.filename)[0] or "application/octet-stream"
        labels = {"filename": like.filename, "mediaType": media_type}
        reference = await self._host.request("file.close", {"handle": self._handle, **labels})
        return Part(url=reference, metadata=like.metadata, filename=like.filename, media_type=media_type)


async def _upload(state: RunState, content: AsyncIterable[bytes], like: Part) -> Part:
    with state.busy():
        upload = _Upload(state, like)
        async for piece in content:
            await upload.write(piece)
        return await upload.close()


class Stream:
    """One artifact, in chunks. If it grows too large to keep inline, it is replaced by a file when it closes."""

    def __init__(self, state: RunState, place: Place, labels: dict[str, Any]) -> None:
        self._state = state
        self._place = place
        self._labels = labels
        self._media_type: str = labels.pop("media_type")
        self._filename: str = labels.pop("filename")
        self._open = False
        self._written: list[Part] = []
        self._size = 0
        self._plain = True
        self._newest: Output | None = None
        self._upload: _Upload | None = None
        self._yielded = time.monotonic()
        self._exits = ExitStack()
        self.id = place.key

    async def __aenter__(self) -> Self:
        self._replayed = is_replayed(self._state, self._place)
        if not self._replayed:
            await self._state.begin(self._place.scope)
        self._exits.enter_context(self._state.busy())
        self._exits.callback(open_stream.set, open_stream.get())
        open_stream.set(self)
        self._open = True
        return self

    async def write(self, content: Any) -> None:
        """Returns once the chunk is in the buffer."""
        state = self._state
        state.check(self._place.scope)
        if not self._open:
            raise Misuse("This stream is not open. Use it as `async with run.stream() as out`.")
        if state.journal.scope() is not self._place.scope:
            raise Misuse("A step cannot write to a stream opened outside it, since a replay skips the step.")
        if self._replayed:
            return
        parts = to_parts(content, self._media_type)
        size = weight(parts)
        self._size += size
        self._plain &= isinstance(content, str | bytes | bytearray)
        if self._plain and self._size > (INLINE_TEXT if isinstance(content, str) else INLINE_BYTES):
            await self._divert(parts[0])
            return
        if self._upload:
            await self._upload.write(b"".join(map(_as_bytes, parts)))
            return
        if size > INLINE_BYTES:
            parts = await stored(state, parts)
        self._written += parts
        self._send(parts, size, append=self._newest is not None)
        if state.outbox.full:
            await state.outbox.flushed()
        elif time.monotonic() - self._yielded > _YIELD_SECONDS:
            # A handler that computes between writes never awaits anything else, and its chunks would sit here.
            await asyncio.sleep(0)
            self._yielded = time.monotonic()

    async def _divert(self, part: Part) -> None:
        if not self._upload:
            like = part.model_copy(update={"filename": self._filename or self._labels["name"]})
            self._upload = _Upload(self._state, like)
        pending, self._written = [*self._written, part], []
        await self._upload.write(b"".join(map(_as_bytes, pending)))

    def _send(self, parts: list[Part], size: int, *, append: bool) -> None:
        self._newest = Output(Artifact(artifact_id=self.id, parts=parts, **({} if append else self._labels)), append)
        self._state.put(self._place.scope, self._newest, size)

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._open = False
        with self._exits:
            if self._replayed or error:
                return
            unsent = self._state.outbox.unsent
            if self._upload:
                self._send([await self._upload.close()], 0, append=False)
            elif not (unsent and unsent[-1] is self._newest):
                # The last chunk has gone out unmarked, and an update needs a part.
                empty = b"" if self._written and self._written[-1].kind == "raw" else ""
                self._send(to_parts(empty, self._media_type), 0, append=self._newest is not None)
            assert self._newest
            self._newest.last = True
            mark(self._state, self._place)
