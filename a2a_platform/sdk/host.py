"""What a run needs from whatever hosts it: the database, memory or a socket.

Everything that crosses this boundary is a dataclass that Pydantic can write as JSON and validate, so that a host
can take it from code that it does not trust.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Protocol

from pydantic import Field

from a2a_platform.protocol.types import Artifact, Message, TaskState

MAX_NAME_LENGTH = 200
FILE_SCHEME = "a2a-file:"

Key = Annotated[str, Field(pattern=r"^[0-9a-f]{24}$")]
# Seconds since 1970, up to the year 9000.
Moment = Annotated[float, Field(ge=0, le=221_845_392_000)]
Tally = Annotated[int, Field(ge=0, lt=2**31)]

WaitKind = Literal["ask", "auth", "sleep", "callback", "call"]
Kind = Literal["step", "read", "output", "cleanup"] | WaitKind
WAITS = frozenset({"ask", "auth", "sleep", "callback", "call"})
QUESTIONS = {"ask": TaskState.INPUT_REQUIRED, "auth": TaskState.AUTH_REQUIRED}


@dataclass(slots=True)
class Entry:
    """One line of the journal. A wait that reaches `due` unanswered is `expired`."""

    key: Key
    parent: Key | None
    kind: Kind
    name: Annotated[str, Field(max_length=MAX_NAME_LENGTH)]
    state: Literal["started", "waiting", "done", "failed", "expired", "abandoned"]
    started: Moment
    ended: Moment | None = None
    due: Moment | None = None
    attempts: Tally = 0
    value: Any = None
    # For an ask, the hash of its question; for a wait with a callback URL, that URL's secret.
    check: Annotated[str, Field(pattern=r"^[\w-]{0,64}$")] = ""


@dataclass(slots=True)
class Identity:
    """Who called. All empty for an anonymous caller; `user` is set where the token has an end user."""

    client_id: str = ""
    name: str = ""
    user: str = ""


@dataclass(slots=True)
class Invocation:
    """Everything that a run starts from. `cancelled` asks only for its clean-up."""

    task_id: str
    context_id: str
    message: Message
    tenant: str = ""
    tenant_id: int = 0
    agent: str = ""
    caller: Identity = field(default_factory=Identity)
    metadata: dict[str, Any] = field(default_factory=dict)
    accepted_output_modes: list[str] = field(default_factory=list)
    extensions: list[str] = field(default_factory=list)
    config: dict[str, Any] = field(default_factory=dict)
    callback_base: str = ""
    journal: list[Entry] = field(default_factory=list)
    cancelled: bool = False


@dataclass(slots=True)
class Record:
    """Write a journal entry. One that is `waiting` opens a wait, and `question` goes to the caller."""

    entry: Entry
    question: Message | None = None
    metadata: dict[str, Any] | None = None
    op: Literal["record"] = "record"


@dataclass(slots=True)
class Status:
    message: Message | None
    metadata: dict[str, Any] | None = None
    op: Literal["status"] = "status"


@dataclass(slots=True)
class Output:
    artifact: Artifact
    append: bool = False
    last: bool = False
    metadata: dict[str, Any] | None = None
    op: Literal["output"] = "output"


@dataclass(slots=True)
class Log:
    level: Literal["DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL"]
    text: str
    op: Literal["log"] = "log"


@dataclass(slots=True)
class Usage:
    input_tokens: Tally
    output_tokens: Tally
    op: Literal["usage"] = "usage"


@dataclass(slots=True)
class End:
    """The task's ending. With `reply`, the message may stand in place of the task."""

    state: Literal[TaskState.COMPLETED, TaskState.FAILED, TaskState.REJECTED, TaskState.CANCELED]
    message: Message | None = None
    reply: bool = False
    metadata: dict[str, Any] | None = None
    op: Literal["end"] = "end"


@dataclass(slots=True)
class Park:
    """Give the task up until one of these waits settles. With none, any worker may take it at once."""

    waits: list[Key]
    op: Literal["park"] = "park"


@dataclass(slots=True)
class Hold:
    """The code does not match the journal; keep the task for when it does."""

    reason: str
    op: Literal["hold"] = "hold"


# End, Park and Hold are a run's last word. An op's `metadata` goes on its event, and a status's also into the task's.
Op = Annotated[Record | Status | Output | Log | Usage | End | Park | Hold, Field(discriminator="op")]


@dataclass(slots=True)
class Signal:
    """News from the host: waits that have settled, or that it is stopping and wants the task back."""

    settled: list[Entry] = field(default_factory=list)
    drain: bool = False


class Refused(Exception):
    """The host will not do what was asked, and says why."""


class Host(Protocol):
    """To stop a run, as when its task is cancelled or lost to another worker, a host cancels `execute`."""

    def listen(self, listener: Callable[[Signal], None]) -> None: ...

    async def commit(self, ops: list[Op]) -> None:
        """Apply all of them or none, durably. One commit is under way at a time."""

    async def request(self, name: str, arguments: dict[str, Any]) -> Any:
        """JSON in and out; raises Refused. Each is safe to repeat.

        memory.get {key} -> [value] or []    memory.set {key, value}    memory.delete {key}
        secret {name} -> str or None         turns {limit} -> [Task]    tasks {ids} -> [Task]
        artifact {id} -> this task's Artifact as it stands, or None
        call {key, agent, message}: start or answer the child task for which the wait `key` is open; with the agent's
            role, the message only asks to follow that child on from the status whose timestamp is its data
        file.open {} -> handle               file.close {handle, filename, mediaType} -> reference
        """

    async def write_file(self, handle: str, chunk: bytes) -> None: ...

    async def read_file(self, reference: str, offset: int) -> bytes:
        """The next piece of a stored file; empty at its end."""

    def now(self) -> float: ...

    async def pause(self, seconds: float) -> None:
        """Wait on the host's clock, without parking. Each step starts with a pause of 0, which a host may prolong."""
