"""How much of an artifact has been passed on, in a form small enough to journal after every poll.

A mark is a length and a checksum of the content. It ignores where text and bytes were split into parts, because a
server may join the chunks that it streamed.
"""

import json
import zlib

from a2a_platform.protocol.types import Part

Mark = list[int]
START: Mark = [0, 0]


def advanced(mark: Mark, parts: list[Part]) -> Mark:
    length, checksum = mark
    for content in map(_content, parts):
        length, checksum = length + len(content), zlib.crc32(content, checksum)
    return [length, checksum]


def beyond(mark: Mark, parts: list[Part]) -> list[Part] | None:
    """The parts that follow the mark, or None if they do not begin with what was marked."""
    missing, checksum = mark[0], 0
    rest: list[Part] = []
    for part in parts:
        content = _content(part)
        seen, unseen = content[:missing], content[missing:]
        missing, checksum = missing - len(seen), zlib.crc32(seen, checksum)
        if unseen and not seen:
            rest.append(part)
        elif unseen:
            if checksum != mark[1] or part.kind not in ("text", "raw"):
                return None
            rest.append(part.model_copy(update={part.kind: unseen if part.text is None else unseen.decode()}))
    return rest if not missing and checksum == mark[1] else None


def _content(part: Part) -> bytes:
    if part.text is not None:
        return part.text.encode()
    if part.raw is not None:
        return part.raw
    # Protobuf writes an object's keys in any order.
    return json.dumps(part.url or part.data, sort_keys=True).encode()
