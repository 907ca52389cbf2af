"""What the operator sets, and the shape that follows from it."""

import os
from pathlib import Path


def listed(name: str) -> list[str]:
    return [item.strip() for item in os.environ.get(name, "").split(",") if item.strip()]


DATABASE_URL = os.environ.get("DATABASE_URL", "")
REDIS_URL = os.environ.get("REDIS_URL", "")
A2A_CLUSTER = bool(DATABASE_URL and REDIS_URL)
A2A_DATA_DIR = Path(os.environ.get("A2A_DATA_DIR") or ".data").expanduser().resolve()
A2A_PUBLIC_URL = (os.environ.get("A2A_PUBLIC_URL") or "http://127.0.0.1:8000").rstrip("/")
A2A_AGENT_MODULES = listed("A2A_AGENT_MODULES")
A2A_OUTBOUND_ALLOW = listed("A2A_OUTBOUND_ALLOW")
