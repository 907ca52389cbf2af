"""Files that are attached to a message, and files that an agent returns."""

import mimetypes
import re
from collections.abc import Callable
from contextlib import aclosing
from itertools import count
from pathlib import Path
from typing import BinaryIO

from a2a_platform.client.client import Client
from a2a_platform.protocol.types import Part

_UNKNOWN_TYPE = "application/octet-stream"
_MAX_NAME_BYTES = 200


def attachment(path: Path) -> Part:
    media_type, packing = mimetypes.guess_type(path.name)
    media_type = _UNKNOWN_TYPE if packing or not media_type else media_type
    return Part(raw=path.read_bytes(), filename=path.name, media_type=media_type)


async def save(parts: list[Part], label: str, folder: Path, client: Client, note: Callable[[str], None]) -> None:
    """Consecutive raw parts are chunks of one file, unless they name another. Only the agent's own URLs are fetched."""
    pieces: list[tuple[Part, list[bytes]]] = []
    for part in parts:
        if part.raw is not None and pieces and part.filename in ("", pieces[-1][0].filename) and pieces[-1][1]:
            pieces[-1][1].append(part.raw)
        elif part.raw is not None or part.url:
            pieces.append((part, [] if part.raw is None else [part.raw]))
    for part, chunks in pieces:
        if part.url and not client.serves(part.url):
            note(f"{part.filename or label or 'A file'} is at {part.url}")
            continue
        with _create(folder, part.filename or label, part.media_type) as file:
            file.writelines(chunks)
            if part.url:
                try:
                    async with aclosing(client.download(part.url)) as download:
                        async for piece in download:
                            file.write(piece)
                except BaseException:
                    Path(file.name).unlink()
                    raise
        note(f"Saved {file.name}")


def _create(folder: Path, suggested: str, media_type: str) -> BinaryIO:
    """The agent chooses neither the folder nor a hidden name, and replaces no file."""
    plain = re.sub(r"[^\w .()+,=@-]", "_", re.split(r"[/\\]", suggested)[-1])
    name = Path(plain.encode()[-_MAX_NAME_BYTES:].decode(errors="ignore").strip(". -") or "file")
    suffix = name.suffix or mimetypes.guess_extension(media_type.partition(";")[0]) or ""
    folder.mkdir(parents=True, exist_ok=True)
    paths = (folder / f"{name.stem}{f'-{number}' if number > 1 else ''}{suffix}" for number in count(1))
    return next(path for path in paths if not path.exists()).open("xb")
