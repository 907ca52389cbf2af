"""What a handler raises, and what is raised at it."""


class Ending(Exception):
    """Ends the task. The reason goes to the caller."""

    def __init__(self, reason: str = "") -> None:
        super().__init__(reason)
        self.reason = reason


class Rejected(Ending):
    """The agent will not do this."""


class Failed(Ending):
    """The agent tried and could not."""


class Misuse(RuntimeError):
    """The handler did something that could not be replayed."""


class StepInterrupted(RuntimeError):
    """An `at_most_once` step was cut off, so it may or may not have taken effect."""


class CallFailed(RuntimeError):
    """A child task could not start, or ended other than completed."""
