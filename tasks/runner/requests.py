"""What a run may ask of the database. The arguments may come from code that is not trusted."""

from contextlib import closing
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from pydantic import BaseModel, Field, ValidationError

from a2a_platform.db.threads import in_thread
from a2a_platform.protocol.errors import InvalidParams
from a2a_platform.protocol.ids import is_id
from a2a_platform.protocol.types import Message
from a2a_platform.sdk.host import Key, Refused
from agents import secrets
from tasks import family, reading
from tasks.files import links, storage
from tasks.lifecycle.draft import Draft
from tasks.models import StoredFile, Task
from tasks.runner import memory

if TYPE_CHECKING:
    from tasks.runner.host import DatabaseHost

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


class _Artifact(BaseModel):
    id: str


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
            return await memory.get(task, parse(_Memory, arguments).key)
        case "memory.set" | "memory.delete":
            change = parse(_Memory, arguments)
            if not await memory.put(task, host.fence, change.key, [change.value] if name == "memory.set" else []):
                # The task has changed hands, which this finds too, and stops the run.
                await host.fenced(lambda _: None)
            return None
        case "secret":
            return await in_thread(secrets.read, task.agent_id, parse(_Secret, arguments).name)
        case "turns":
            return await in_thread(_turns, task, parse(_Turns, arguments).limit)
        case "tasks":
            return await in_thread(_referenced, task, parse(_Tasks, arguments).ids)
        case "call":
            call = parse(_Call, arguments)
            return await family.call(task, host.started_with, call.key, call.agent, call.message, host.fenced)
        case "artifact":
            return await in_thread(_artifact, task, parse(_Artifact, arguments).id)
    raise Refused(f"There is no request {name[:50]!r}.")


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


def _artifact(task: Draft, name: str) -> dict[str, Any] | None:
    artifacts = (artifact for whole in reading.as_wire([task.id]) for artifact in whole.get("artifacts", ()))
    return next((artifact for artifact in artifacts if artifact["artifactId"] == name), None)


def read_file(tenant_id: int, reference: str, offset: int) -> bytes:
    stored = StoredFile.objects.filter(id=links.file_id(reference), task__tenant_id=tenant_id).first()
    if stored is None:
        raise Refused("There is no such file.")
    if not 0 <= offset < stored.size:
        return b""
    with closing(storage.open_at(stored.id, offset)) as file:
        return file.read(storage.PIECE_BYTES)
