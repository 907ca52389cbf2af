"""A small client for any A2A agent, 1.0 or 0.3. No Django; whoever uses it brings the HTTP client."""

from a2a_platform.client.auth import Credentials
from a2a_platform.client.client import Client
from a2a_platform.client.errors import AgentError, ClientError, Denied, Unavailable
from a2a_platform.client.follower import Follower, Patience, Update
from a2a_platform.client.position import Position

__all__ = [
    "AgentError",
    "Client",
    "ClientError",
    "Credentials",
    "Denied",
    "Follower",
    "Patience",
    "Position",
    "Unavailable",
    "Update",
]
