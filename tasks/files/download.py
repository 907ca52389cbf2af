"""Serves a stored file to whoever holds its link: in ranges, and only ever as a download."""

import asyncio
import re
from contextlib import closing

from django.utils.http import content_disposition_header

from a2a_platform.db.threads import in_thread
from a2a_platform.protocol.errors import NotFound
from a2a_platform.web.consumer import HttpConsumer
from tasks.files import links, storage
from tasks.models import StoredFile

_RANGE = re.compile(r"bytes=(\d{0,18})-(\d{0,18})", re.ASCII)
_MEDIA_TYPE = re.compile(r"[\w.+-]{1,100}/[\w.+-]{1,100}(; ?charset=[\w-]{1,40})?", re.ASCII)


def _span(header: str, size: int) -> range | None:
    """The bytes asked for, which may be none. Several ranges, like a malformed one, get the whole file."""
    match = _RANGE.fullmatch(header)
    if not match or not any(match.groups()):
        return None
    first, last = match.groups()
    if not first:
        return range(max(size - int(last), 0), size)
    return None if last and int(last) < int(first) else range(int(first), min(int(last or size) + 1, size))


class Download(HttpConsumer):
    async def handle(self) -> None:
        name = links.opened(self.params["token"])
        files = StoredFile.objects.filter(id=name, task__tenant__suspended=False)
        stored = await in_thread(files.first) if name else None
        if stored is None:
            raise NotFound("This link is wrong or has expired. Reading the task again gives a fresh one.")
        media_type = stored.labels["mediaType"]
        filename = "".join(filter(str.isprintable, stored.labels["filename"]))[:200]
        headers = {
            "Content-Type": media_type if _MEDIA_TYPE.fullmatch(media_type) else "application/octet-stream",
            "Content-Disposition": content_disposition_header(True, filename) or "attachment",
            "Content-Security-Policy": "sandbox; default-src 'none'",
            "X-Content-Type-Options": "nosniff",
            "Access-Control-Allow-Origin": "*",
            "Accept-Ranges": "bytes",
            "Cache-Control": "private",
        }
        span = _span(self.headers.get("range", ""), stored.size)
        if span is None:
            await self._send(stored, range(stored.size), 200, headers)
        elif span:
            headers["Content-Range"] = f"bytes {span.start}-{span.stop - 1}/{stored.size}"
            await self._send(stored, span, 206, headers)
        else:
            await self.respond(b"", 416, {"Content-Range": f"bytes */{stored.size}"})

    async def _send(self, stored: StoredFile, span: range, status: int, headers: dict[str, str]) -> None:
        left = len(span)
        headers["Content-Length"] = str(left)
        if self.method == "HEAD" or not left:
            await self.respond(b"", status, headers)
            return
        with closing(await asyncio.to_thread(storage.open_at, stored.id, span.start)) as file:
            await self.start(status, headers)
            with self.while_connected():
                while left and (piece := await asyncio.to_thread(file.read, min(left, storage.PIECE_BYTES))):
                    left -= len(piece)
                    await self.write(piece, last=not left)
