"""What a webhook's sender and its receiver must agree on."""

import base64
import hashlib
import hmac
from typing import Any

# These three are the Standard Webhooks specification's.
ID_HEADER = "webhook-id"
TIMESTAMP_HEADER = "webhook-timestamp"
SIGNATURE_HEADER = "webhook-signature"
TOKEN_HEADER = "X-A2A-Notification-Token"

BODY_HASH_CLAIM = "request_body_sha256"
TOKEN_SECONDS = 300


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def hmac_key(secret: str) -> bytes:
    """Raises ValueError."""
    encoded = secret.removeprefix("whsec_")
    try:
        key = base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
    except ValueError:
        key = b""
    if len(key) < 24:
        raise ValueError("An HMAC secret is whsec_ followed by at least 24 bytes in base64")
    return key


def hmac_signature(key: bytes, event_id: str, timestamp: str, body: bytes) -> str:
    return "v1," + base64.b64encode(hmac.digest(key, f"{event_id}.{timestamp}.".encode() + body, "sha256")).decode()


def task_id_of(payload: dict[str, Any]) -> str:
    """In a body of A2A 1.0 or 0.3. A challenge has none."""
    event = payload.get("task") or payload.get("statusUpdate") or payload.get("artifactUpdate") or payload
    task_id: str = event.get("taskId") or event.get("id") or ""
    return task_id
