"""Bundles and their sandbox."""

import os
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured
from pip._internal.models.index import PyPI

from a2a_platform.settings.environment import number

# The largest zip that a tenant may upload. Unpacked, it may be four times that.
A2A_BUNDLE_MAX_BYTES = number("A2A_BUNDLE_MAX_BYTES", 32 * 1024 * 1024)
# The package index of every build. Builds can read this URL, so it must hold no password.
A2A_BUNDLE_INDEX_URL = os.environ.get("A2A_BUNDLE_INDEX_URL", "").strip() or PyPI.simple_url
# How long a build may take to install its dependencies.
A2A_BUILD_SECONDS = number("A2A_BUILD_SECONDS", 600)
# A build's memory, and also the size of the scratch space in which it installs.
A2A_BUILD_MEMORY_MB = number("A2A_BUILD_MEMORY_MB", 2048)

# The memory of all the processes in one sandbox.
A2A_SANDBOX_MEMORY_MB = number("A2A_SANDBOX_MEMORY_MB", 512)
# The size of a sandbox's /tmp, which is kept in memory.
A2A_SANDBOX_SCRATCH_MB = number("A2A_SANDBOX_SCRATCH_MB", 256)
# The processes and threads in one sandbox.
A2A_SANDBOX_PROCESSES = number("A2A_SANDBOX_PROCESSES", 128)
# The cores that one sandbox may use.
A2A_SANDBOX_CPUS = number("A2A_SANDBOX_CPUS", 1)
# The CPU time that a bundle's task may use between two journal entries.
A2A_SANDBOX_CPU_SECONDS = number("A2A_SANDBOX_CPU_SECONDS", 300)
# How long a bundle may block its event loop.
A2A_SANDBOX_STALL_SECONDS = number("A2A_SANDBOX_STALL_SECONDS", 30)
# How long a sandbox with no task stays warm.
A2A_SANDBOX_IDLE_SECONDS = number("A2A_SANDBOX_IDLE_SECONDS", 300)
# The sandboxes that one worker keeps at once.
A2A_SANDBOX_MAX = number("A2A_SANDBOX_MAX", 32)
# A cgroup v2 folder that is delegated to the worker, which is itself in a child of it. Each sandbox gets another child.
A2A_SANDBOX_CGROUP = os.environ.get("A2A_SANDBOX_CGROUP", "").strip()


def _index_hosts() -> list[str]:
    try:
        index = urlsplit(A2A_BUNDLE_INDEX_URL)
        port = index.port or {"https": 443, "http": 80}[index.scheme]
    except (ValueError, KeyError):
        port = 0
    if not port or not index.hostname or "@" in index.netloc:
        raise ImproperlyConfigured("A2A_BUNDLE_INDEX_URL must be an http(s) URL without a user name or password.")
    host = f"[{index.hostname}]" if ":" in index.hostname else index.hostname
    return [f"{host}:{port}", *([f"{PyPI.file_storage_domain}:443"] if host == PyPI.netloc else [])]


# The operator chose the index, so builds may call it even where it is a mirror on a private network. To the outbound
# guard they do so as this tenant, which no slug can spell.
PACKAGE_INDEX_TENANT = "(builds)"
PACKAGE_INDEX_HOSTS = _index_hosts()
