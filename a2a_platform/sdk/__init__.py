"""What agent authors import."""

from a2a_platform.protocol.types import Artifact, Message, Part, Task, TaskState
from a2a_platform.sdk.content import Reply
from a2a_platform.sdk.definition import Agent, agent
from a2a_platform.sdk.errors import CallFailed, Canceled, Completed, Failed, Misuse, Rejected, StepInterrupted
from a2a_platform.sdk.host import Refused
from a2a_platform.sdk.run import Run
from a2a_platform.sdk.steps import Step, current_step

__all__ = [
    "Agent",
    "Artifact",
    "CallFailed",
    "Canceled",
    "Completed",
    "Failed",
    "Message",
    "Misuse",
    "Part",
    "Refused",
    "Rejected",
    "Reply",
    "Run",
    "Step",
    "StepInterrupted",
    "Task",
    "TaskState",
    "agent",
    "current_step",
]
