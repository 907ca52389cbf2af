"""What a run may ask of the database. The arguments may come from code that is not trusted."""

from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from pydantic import BaseModel, Field, ValidationError

from a2a_platform.db.threads import in_thread
from a2a_platform.protocol import json
from a2a_platform.protocol.errors import InvalidParams
from a2a_platform.protocol.ids import is_id
from a2a_platform.protocol.types import Message
from a2a_platform.sdk.host import Key, Refused
from agents import secrets
from tasks import family, reading
from tasks.files import links, storage
from tasks.lifecycle.draft import Draft
from tasks.models import Context, StoredFile, Task

if TYPE_CHECKING:
    from tasks.runner.host import DatabaseHost

MAX_MEMORY_BYTES = 256 * 1024
MAX_TASKS = 1000

Name = Annotated[str, Field(max_length=200, pattern=r"^[^\x00]*$")]
Model = TypeVar("Model", bound=BaseModel)


class FileLabels(BaseModel):
    handle: str
    filename: Annotated[str, Field(max_length=1000)]
    mediaType: Annotated[str, Field(max_length=1000)]


class _Memory(BaseModel):
    key: Name
    value: Any = None


class _Secret(BaseModel):
    name: Name


class _Turns(BaseModel):
    limit: Annotated[int, Field(ge=0, le=MAX_TASKS)]


class _Tasks(BaseModel):
    ids: list[str]


class _Call(BaseModel):
    key: Key
    agent: Name
    message: Message


def parse(model: type[Model], arguments: dict[str, Any]) -> Model:
    try:
        return model.model_validate(arguments)
    except ValidationError as error:
        raise Refused(InvalidParams.of(error).message) from None


async def answer(host: "DatabaseHost", name: str, arguments: dict[str, Any]) -> Any:
    task = host.draft
    match name:
        case "memory.get":
            key = parse(_Memory, arguments).key
            memory = await in_thread(Context.objects.filter(id=context_key(task)).values_list("memory").first)
            return [memory[0][key]] if memory and key in memory[0] else []
        case "memory.set" | "memory.delete":
            return await host.fenced(partial(_remember, parse(_Memory, arguments), name == "memory.set"))
        case "secret":
            return await in_thread(secrets.read, task.agent_id, parse(_Secret, arguments).name)
        case "turns":
            return await in_thread(_turns, task, parse(_Turns, arguments).limit)
        case "tasks":
            return await in_thread(_referenced, task, parse(_Tasks, arguments).ids)
        case "call":
            call = parse(_Call, arguments)
            return await host.fenced(await family.prepare(task, host.started_with, call.key, call.agent, call.message))
    raise Refused(f"There is no request {name[:50]!r}.")


def context_key(task: Draft) -> str:
    return Context.key(task.agent_id, task.owner, task.context_id)


def _remember(change: _Memory, keep: bool, task: Draft) -> None:
    scope = {"agent_id": task.agent_id, "owner": task.owner, "context_id": task.context_id}
    context, _ = Context.objects.select_for_update().get_or_create(id=context_key(task), defaults=scope)
    if keep:
        context.memory[change.key] = change.value
    else:
        context.memory.pop(change.key, None)
    if len(json.dumps(context.memory)) > MAX_MEMORY_BYTES:
        raise Refused(f"A context's memory holds up to {MAX_MEMORY_BYTES >> 10} KiB.")
    context.save()


def _turns(task: Draft, limit: int) -> list[dict[str, Any]]:
    same = Task.objects.filter(agent_id=task.agent_id, owner=task.owner, context_id=task.context_id)
    earlier = same.filter(created_at__lte=task.created_at).exclude(id=task.id).order_by("-created_at", "-id")
    return reading.as_wire(reading.within_budget(earlier.values_list("id", "inline_size")[:limit])[::-1])


def _referenced(task: Draft, ids: list[str]) -> list[dict[str, Any]]:
    """Another caller's task is left out, just as one that does not exist is."""
    wanted = list(dict.fromkeys(filter(is_id, ids)))[:MAX_TASKS]
    own = Task.objects.filter(id__in=wanted, agent_id=task.agent_id, owner=task.owner, announced=True)
    sizes = dict(own.values_list("id", "inline_size"))
    return reading.as_wire(reading.within_budget((name, sizes[name]) for name in wanted if name in sizes))


def read_file(tenant_id: int, reference: str, offset: int) -> bytes:
    stored = StoredFile.objects.filter(id=links.file_id(reference), task__tenant_id=tenant_id).first()
    if stored is None:
        raise Refused("There is no such file.")
    if not 0 <= offset < stored.size:
        return b""
    with closing(storage.open_at(stored.id, offset)) as file:
        return file.read(storage.PIECE_BYTES)
