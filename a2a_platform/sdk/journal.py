"""Names each thing that a run does, so that a replay finds it again.

A key is (enclosing step, kind, name, occurrence). It is taken when a method is called and not when it is awaited,
so it does not depend on how asyncio interleaves the work.
"""

import asyncio
import hashlib
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any
from weakref import ref

from a2a_platform.sdk.errors import Misuse
from a2a_platform.sdk.host import MAX_NAME_LENGTH, WAITS, Entry, Kind

if TYPE_CHECKING:
    from a2a_platform.sdk.steps import Step

#: The label of the entry that says in which order another's outcome reached the handler.
RANK = "rank"
#: Turns of the loop that let an outcome pass up through nested tasks and gathers.
TURNS = 20


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=12).hexdigest()


def following(key: str, label: str) -> str:
    """The key of an entry that belongs to another."""
    return digest(f"{key}\n{label}")


@dataclass(slots=True)
class Scope:
    """The handler's top level, or one attempt at a step."""

    # Weak, so that a finished run and its messages are freed at once.
    journal: "ref[Journal]"
    step: "Step | None" = None
    task: asyncio.Task[Any] | None = None
    # Clean-up goes on after the handler itself has been stopped.
    cleaning: bool = False
    # Set when an enclosing step is being retried, which gives the steps that failed inside it a new chance.
    retrying: bool = False
    seen: dict[tuple[str, str], tuple[int, asyncio.Task[Any] | None]] = field(default_factory=dict)


current_scope: ContextVar[Scope | None] = ContextVar("a2a_scope", default=None)


@dataclass(slots=True)
class Place:
    """Where in the journal a call belongs."""

    scope: Scope
    key: str
    kind: Kind
    name: str

    def entry(self, state: Any, started: float, **fields: Any) -> Entry:
        parent = self.scope.step.key if self.scope.step else None
        return Entry(self.key, parent, self.kind, self.name[:MAX_NAME_LENGTH], state, started, **fields)

    def then(self, label: str, kind: Kind) -> "Place":
        """A place that follows from this one, for a call that takes several entries."""
        return Place(self.scope, following(self.key, label), kind, self.name)


class Journal:
    def __init__(self, entries: list[Entry]) -> None:
        self.entries = {entry.key: entry for entry in entries}
        self.top = Scope(ref(self))
        self.ranks: dict[str, int] = {}
        self.unreached: set[str] = set()
        for entry in entries:
            if entry.kind == "output" and entry.name == RANK and entry.value:
                if entry.value["of"] in self.entries:
                    self.ranks[entry.value["of"]] = entry.value["rank"]
            elif entry.parent is None:
                self.unreached.add(entry.key)
        #: Called once, with whether the next thing that the handler does is one that it had done before.
        self.on_next: Callable[[bool], None] | None = None
        self.unreached_waits = {entry.key for entry in entries if entry.kind in WAITS and entry.state != "abandoned"}
        # Whether the handler has used more than one asyncio task.
        self.concurrent = False
        # Whether it has done so outside steps.
        self._racing = False
        # Rises as long as the handler gets on, also through a replay that writes nothing.
        self.visits = 0
        waits = (self.entries[key] for key in self.unreached_waits)
        self._latest_first = sorted(((entry.started, entry.key) for entry in waits), reverse=True)

    def scope(self) -> Scope:
        scope = current_scope.get()
        return scope if scope and scope.journal() is self else self.top

    def place(self, kind: Kind, name: str, *, exclusive: bool = True) -> Place:
        scope = self.scope()
        task = self.note_task(scope)
        occurrence, first_task = scope.seen.get((kind, name), (0, task))
        if exclusive and first_task is not task:
            what = f"The name {name!r}" if name else f"An unnamed {kind}"
            raise Misuse(f"{what} is used from two asyncio tasks, whose order may differ on replay. Name each apart.")
        scope.seen[kind, name] = (occurrence + 1, task)
        return Place(scope, digest(f"{scope.step.key if scope.step else ''}\n{kind}\n{occurrence}\n{name}"), kind, name)

    def note_task(self, scope: Scope) -> asyncio.Task[Any] | None:
        task = asyncio.current_task()
        if task is not scope.task:
            self.concurrent = True
            self._racing |= not scope.step
        return task

    def find(self, place: Place) -> Entry | None:
        self.note_task(place.scope)
        self.visits += 1
        if self.on_next and (place.key in self.unreached or place.key not in self.entries):
            self.go_on(replayed=place.key in self.unreached)
        self.unreached.discard(place.key)
        self.unreached_waits.discard(place.key)
        return self.entries.get(place.key)

    def go_on(self, *, replayed: bool) -> None:
        listener, self.on_next = self.on_next, None
        if listener:
            listener(replayed)

    def is_ordered(self, place: Place) -> bool:
        """Whether this outcome could race with another. Within a step that may come out otherwise on each attempt."""
        return (self._racing or place.key in self.ranks) and not (place.scope.step or place.scope.cleaning)

    def is_ahead(self, entry: Entry) -> bool:
        """Whether the replay has yet to reach a wait that had begun by the time that this entry ended."""
        waits = self._latest_first
        while waits and waits[-1][1] not in self.unreached_waits:
            waits.pop()
        return bool(waits and entry.ended and waits[-1][0] < entry.ended)

    def forget_order(self) -> None:
        self._latest_first.clear()
