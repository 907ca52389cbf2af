"""A2A messages and earlier tasks as a model's messages.

The library downloads some kinds of URL with a client of its own, so it is given only text and bytes.
"""

import mimetypes
from itertools import pairwise
from urllib.parse import urlsplit

from pydantic_ai.messages import BinaryContent, ModelMessage, ModelRequest, ModelResponse, TextPart, UserPromptPart

from a2a_platform import outbound
from a2a_platform.protocol import json
from a2a_platform.protocol.types import Role
from a2a_platform.sdk import Message, Part, Refused, Rejected, Run, Task, TaskState
from a2a_platform.sdk.host import FILE_SCHEME
from agents.runtimes.llm import IMAGE_TYPES
from agents.runtimes.llm.config import Config

MAX_IMAGE_BYTES = 10 * 1024 * 1024
MAX_FETCHED_IMAGES = 10
# What an image counts for in the memory's budget of characters, and how many bytes of images it may hold.
_IMAGE_CHARACTERS = 6000
_REMEMBERED_BYTES = 16 * 1024 * 1024

Content = str | BinaryContent


def as_text(parts: list[Part], separator: str = "\n") -> str:
    return separator.join(map(_shown, parts))


def answer_of(task: Task) -> str:
    texts = [as_text(artifact.parts, "") for artifact in task.artifacts]
    return "\n".join(texts) or (as_text(task.status.message.parts) if task.status.message else "")


def _shown(part: Part) -> str:
    if part.text is not None:
        return part.text
    if part.kind == "data":
        return json.dumps(part.data)
    link = "" if part.url is None or part.url.startswith(FILE_SCHEME) else part.url
    return f"[file, not shown: {' '.join(filter(None, (part.filename, part.media_type, link)))}]"


async def opening(run: Run, config: Config, tenant: str) -> list[ModelMessage]:
    """What the model remembers of the context, and then the caller's message."""
    if sum(map(_is_linked_image, run.message.parts)) > MAX_FETCHED_IMAGES:
        raise Rejected(f"Send at most {MAX_FETCHED_IMAGES} images as URLs.")
    content: list[Content] = []
    for part in run.message.parts:
        if _is_linked_image(part):
            image = await run.step("fetch image", _fetch, part.url, config.image_hosts, tenant)
            content.append(BinaryContent(image, media_type=_media_type(part)))
        else:
            content.append(await _content(run, part))
    if not any(not isinstance(item, str) or item.strip() for item in content):
        raise Rejected("The message is empty.")
    return [*await _remembered(run, config), _request(content)]


async def _remembered(run: Run, config: Config) -> list[ModelMessage]:
    """The newest completed turns that fit: what was said in them, without their tool calls."""
    messages: list[ModelMessage] = []
    characters = image_bytes = 0
    for task in reversed(await run.turns(config.memory_turns) if config.memory_turns else []):
        if task.status.state != TaskState.COMPLETED or not task.history or not (answer := answer_of(task)):
            continue
        try:
            content = [await _content(run, part) for part in task.history[0].parts]
        except Rejected:
            continue
        exchanges = _exchanges(task.history)
        characters += len(answer) + sum(len(question) + len(reply) for question, reply in exchanges)
        characters += sum(len(item) if isinstance(item, str) else _IMAGE_CHARACTERS for item in content)
        image_bytes += sum(len(item.data) for item in content if not isinstance(item, str))
        if characters > config.memory_characters or image_bytes > _REMEMBERED_BYTES:
            break
        turn: list[ModelMessage] = [_request(content)]
        for question, reply in exchanges:
            turn += [ModelResponse([TextPart(question)]), _request([reply])]
        messages[:0] = [*turn, ModelResponse([TextPart(answer)])]
    return messages


def _exchanges(history: list[Message]) -> list[tuple[str, str]]:
    """Each question and its answer. The agent's other messages only told of its progress."""
    return [
        (first.text or as_text(first.parts), as_text(second.parts))
        for first, second in pairwise(history)
        if (first.role, second.role) == (Role.AGENT, Role.USER)
    ]


def _request(content: list[Content]) -> ModelRequest:
    """Some servers for text-only models take a string, and no list."""
    texts = [item for item in content if isinstance(item, str)]
    return ModelRequest([UserPromptPart("\n".join(texts) if len(texts) == len(content) else content)])


def _media_type(part: Part) -> str:
    stated = part.media_type.partition(";")[0].strip().lower()
    return (
        stated or mimetypes.guess_type(part.filename or (part.url or "").partition("?")[0].rpartition("/")[2])[0] or ""
    )


def _is_link(part: Part) -> bool:
    return part.url is not None and not part.url.startswith(FILE_SCHEME)


def _is_linked_image(part: Part) -> bool:
    return _is_link(part) and _media_type(part) in IMAGE_TYPES


async def _content(run: Run, part: Part) -> Content:
    if part.kind in ("text", "data") or _is_link(part):
        return _shown(part)
    name = part.filename or "The file"
    try:
        data = b"".join([piece async for piece in run.read(part)])
    except Refused:
        raise Rejected(f"{name} could not be read.") from None
    if _media_type(part) in IMAGE_TYPES:
        return BinaryContent(data, media_type=_media_type(part))
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise Rejected(f"{name} is neither UTF-8 text nor marked as a PNG, JPEG, GIF or WebP image.")
    return f"{name}:\n{text}"


async def _fetch(url: str, hosts: list[str], tenant: str) -> bytes:
    try:
        # The guard refuses the URLs about whose host parsers disagree.
        outbound.check_url(url, tenant)
        if urlsplit(url).hostname not in [host.lower() for host in hosts]:
            raise Rejected("This agent does not fetch images from that host. Send the image's bytes instead.")
        response = await outbound.fetch("GET", url, tenant=tenant, timeout=30, max_bytes=MAX_IMAGE_BYTES)
    except outbound.OutboundError as error:
        raise Rejected(f"The image could not be fetched: {error}") from None
    if not response.ok:
        raise Rejected(f"The image could not be fetched: HTTP {response.status}.")
    return response.body
