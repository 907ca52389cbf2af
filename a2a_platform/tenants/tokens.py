"""The secrets that the platform makes. They are random and long, so a fast hash keeps them safe."""

import hashlib
import secrets
from typing import NamedTuple


class Minted(NamedTuple):
    secret: str
    digest: str
    # Enough for a person to tell two secrets apart.
    hint: str


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def mint(kind: str) -> Minted:
    """The prefix lets people and secret scanners see what a leaked string is."""
    secret = f"a2a_{kind}_{secrets.token_urlsafe(32)}"
    return Minted(secret, digest(secret), secret[-4:])


def new_id() -> str:
    return secrets.token_hex(10)
