"""A LangGraph checkpointer on the journal: LangGraph's own in-memory tables, with every change journalled as a step."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable
from functools import reduce
from operator import getitem
from typing import Any

from langgraph.checkpoint.memory import InMemorySaver

from a2a_platform.sdk.run import Run

# The keys that lead to a row, and the row, which LangGraph has serialized already.
Change = tuple[tuple[Any, ...], Any]


class _Table(dict[Any, Any]):
    """Nests as deep as it is indexed, and notes each row that is written."""

    def __init__(self, path: tuple[Any, ...], changes: list[Change]) -> None:
        self._path = path
        self._changes = changes

    def __missing__(self, key: Any) -> "_Table":
        table = _Table((*self._path, key), self._changes)
        super().__setitem__(key, table)
        return table

    def __setitem__(self, key: Any, row: Any) -> None:
        super().__setitem__(key, row)
        self._changes.append(((*self._path, key), row))

    def setdefault(self, key: Any, default: Any = None) -> Any:
        return self[key]

    def update(self, rows: Any) -> None:  # type: ignore[override]
        for key, row in rows.items():
            self[key] = row


class Log:
    """What one step has changed. It is apart from the saver, of which LangGraph makes shallow copies."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._lock = asyncio.Lock()
        self._entries = 0
        self.unsaved: list[Change] = []
        self.saved: list[Change] = []

    async def recover(self) -> list[Change]:
        """Comes first in a step, and returns what its earlier attempts saved."""
        self.saved, self._entries = [], 0
        at_end = False

        async def end() -> list[Change]:
            nonlocal at_end
            at_end = True
            return []

        while not at_end:
            self.saved += await self._entry(end)
        return self.saved

    async def save(self) -> None:
        # One at a time, or a crash could leave a gap, which `recover` would take for the end.
        async with self._lock:
            if self.unsaved:
                self.saved += await self._entry(self._take)

    async def _take(self) -> list[Change]:
        changes = self.unsaved.copy()
        # A node's thread may be adding more.
        del self.unsaved[: len(changes)]
        return changes

    async def _entry(self, changes: Any) -> list[Change]:
        self._entries += 1
        entry: list[Change] = await self._run.step(f"checkpoint {self._entries}", changes)
        return entry


class JournalSaver(InMemorySaver):
    def __init__(self, run: Run) -> None:
        super().__init__()
        self.log = Log(run)
        self._tables = _Table((), self.log.unsaved)
        for name in [name for name, value in vars(self).items() if isinstance(value, defaultdict)]:
            setattr(self, name, self._tables[name])

    def restore(self, changes: Iterable[Change]) -> None:
        for (*path, key), row in changes:
            dict.__setitem__(reduce(getitem, path, self._tables), key, row)

    async def aput(self, *args: Any, **kwargs: Any) -> Any:
        config = self.put(*args, **kwargs)
        await self.log.save()
        return config

    async def aput_writes(self, config: Any, writes: Any, task_id: str, task_path: str = "") -> None:
        self.put_writes(config, writes, task_id, task_path)
        await self.log.save()
