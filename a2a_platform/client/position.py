"""Where a follower has got to."""

from dataclasses import dataclass, field

from a2a_platform.client.marks import Mark
from a2a_platform.protocol.base import Struct
from a2a_platform.protocol.types import INTERRUPTED, TERMINAL, TaskStatus


@dataclass
class Position:
    task_id: str = ""
    context_id: str = ""
    #: Set once the turn is over: `{"status": …}` for a task that has ended or asks something, or `{"message": …}`.
    outcome: Struct | None = None
    #: Seconds to wait before the next exchange.
    pause: float = 0
    #: The agent is not known to have this turn's message.
    unsent: bool = False
    #: An exchange was cut off: the message may have arrived, and more may have been passed on than `marks` say.
    unsure: bool = False
    marks: dict[str, Mark] = field(default_factory=dict)
    # The last status passed on, and the one that this turn answers; each as its state, time and message id.
    status: list[str] = field(default_factory=list)
    answered: list[str] = field(default_factory=list)
    exchanges: int = 0
    quiet_exchanges: int = 0
    failing_since: float = 0

    def begin_turn(self) -> None:
        self.move_on()
        self.unsent = True

    def move_on(self) -> None:
        """Leave the open question behind, as when it was settled somewhere else."""
        self.answered, self.outcome = self.status, None
        self.pause = self.exchanges = self.quiet_exchanges = 0

    def is_stale(self, status: TaskStatus) -> bool:
        """A task goes on showing a question for a while after it was answered, though perhaps without its text."""
        return status.state in INTERRUPTED and self.is_unmoved(status)

    def is_unmoved(self, status: TaskStatus) -> bool:
        """Whether the status is the one from before this turn's message."""
        compared = 3 if status.message else 2
        return _identity(status)[:compared] == self.answered[:compared]

    def shows(self, status: TaskStatus) -> bool:
        return _identity(status) == self.status

    def note(self, status: TaskStatus) -> bool:
        """Whether the status is news."""
        identity, known = _identity(status), self.status
        self.status, self.answered = identity, []
        if status.state in TERMINAL or status.state in INTERRUPTED:
            self.outcome = {"status": status.to_wire()}
        return identity != known or self.outcome is not None

    def pace(self, news: bool, longest: float) -> None:
        """Polls slow down while nothing happens, and as a turn grows old, so a long task costs few of them."""
        self.failing_since = 0
        self.exchanges += 1
        self.quiet_exchanges = 0 if news else self.quiet_exchanges + 1
        self.pause = min(max(0.1 * 1.3 ** min(self.quiet_exchanges, 100), 0.02 * self.exchanges), longest)


def _identity(status: TaskStatus) -> list[str]:
    moment = status.timestamp.isoformat(timespec="milliseconds") if status.timestamp else ""
    return [status.state.value, moment, status.message.message_id if status.message else ""]
