"""What one sandbox may use, and the words for having used more."""

from dataclasses import dataclass

from django.conf import settings

MB = 1024 * 1024
SHARED_MEMORY_MB = 16
OPEN_FILES = 1024
SCRATCH_FILES = 200_000
OUTPUT_MB_PER_MINUTE = 8

_THREAD_STACK = 8 * MB
_BUILD_PROCESSES = 256


@dataclass(frozen=True)
class Limits:
    memory_mb: int
    scratch_mb: int
    processes: int
    cpus: int

    @classmethod
    def of_agent(cls) -> "Limits":
        return cls(
            settings.A2A_SANDBOX_MEMORY_MB,
            settings.A2A_SANDBOX_SCRATCH_MB,
            settings.A2A_SANDBOX_PROCESSES,
            settings.A2A_SANDBOX_CPUS,
        )

    @classmethod
    def of_build(cls) -> "Limits":
        memory = settings.A2A_BUILD_MEMORY_MB
        return cls(memory, memory, _BUILD_PROCESSES, settings.A2A_SANDBOX_CPUS)

    @property
    def process_ceiling(self) -> int:
        """The kernel refuses a little past the limit, so that the watchdog can see that it was passed, and say so."""
        return self.processes + 4

    def rlimits(self) -> dict[str, int]:
        return {
            # Only a backstop between two looks of the watchdog: it counts what is reserved, and not what is used.
            "RLIMIT_DATA": 2 * self.memory_mb * MB + self.processes * _THREAD_STACK,
            "RLIMIT_STACK": _THREAD_STACK,
            "RLIMIT_NPROC": self.process_ceiling,
            "RLIMIT_NOFILE": OPEN_FILES,
            "RLIMIT_CORE": 0,
        }

    @property
    def out_of_memory(self) -> str:
        return f"used more than its {self.memory_mb} MB of memory"
