import pytest

from tests.harness import eventually
from tests.protocol.conftest import Bound, state


class Notes:
    """The side effects of a task of `tests.handlers.durable`."""

    def __init__(self, path):
        self.path = path

    def parts(self, **more):
        return [{"data": {"notes": str(self.path), **more}}]

    @property
    def lines(self):
        return self.path.read_text().splitlines() if self.path.exists() else []

    @property
    def words(self):
        return [line.split(" pid=")[0] for line in self.lines]

    def reached(self, gate, times=1):
        """The process that waits at the gate, once that has happened so many times."""
        eventually(lambda: self.words.count(gate) >= times, timeout=60)
        return int([line for line in self.lines if line.startswith(f"{gate} pid=")][-1].split("=")[1])

    def open(self, gate):
        self.path.with_name(f"{self.path.name}.{gate}").touch()


@pytest.fixture
def notes(tmp_path):
    return Notes(tmp_path / "notes")


def durable(tenant, handler, **fields):
    return Bound(tenant.caller(f"tests.handlers.durable:{handler}", **fields))


def reaches(agent, task_id, wanted="COMPLETED"):
    return eventually(lambda: state(task := agent.get(task_id)) == wanted and task, timeout=90)


def said(task):
    return " ".join(part["text"] for part in task["status"]["message"]["parts"])
