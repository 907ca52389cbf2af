"""What a handler raises, and what is raised at it."""

from typing import Any, ClassVar

from a2a_platform.protocol.types import TaskState


class Ending(Exception):
    """Ends the task. The reason (text, parts or a Message) goes to the caller, as its last status message."""

    state: ClassVar[TaskState]

    def __init__(self, reason: Any = "", *, metadata: dict[str, Any] | None = None) -> None:
        super().__init__(reason)
        self.metadata = metadata
        self.reason = str(reason) if isinstance(reason, BaseException) else reason


class Rejected(Ending):
    """The agent will not do this."""

    state = TaskState.REJECTED


class Failed(Ending):
    """The agent tried and could not."""

    state = TaskState.FAILED


class Completed(Ending):
    """The task is done, with a status message in place of a result."""

    state = TaskState.COMPLETED


class Canceled(Ending):
    """The agent itself calls the task off."""

    state = TaskState.CANCELED


class Misuse(RuntimeError):
    """The handler did something that could not be replayed."""


class StepInterrupted(RuntimeError):
    """An `at_most_once` step was cut off, so it may or may not have taken effect."""


class CallFailed(RuntimeError):
    """A child task could not start, or ended other than completed."""
