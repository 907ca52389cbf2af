from tasks.models.records import Artifact, Context, Event, JournalEntry, LogLine, StoredFile
from tasks.models.task import RunState, Task
from tasks.models.workers import Lease, Turn

__all__ = ["Artifact", "Context", "Event", "JournalEntry", "Lease", "LogLine", "RunState", "StoredFile", "Task", "Turn"]
