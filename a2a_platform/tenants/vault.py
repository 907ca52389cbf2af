"""Encryption at rest, under a key derived from SECRET_KEY."""

import base64
from functools import cache
from typing import Any

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.conf import settings
from django.db import models
from django.utils.crypto import salted_hmac


class Unreadable(Exception):
    """A stored secret was sealed under a key that this installation no longer has."""


@cache
def _cipher(*secrets: str) -> MultiFernet:
    derived = (salted_hmac("a2a_platform.vault", "", secret, algorithm="sha256").digest() for secret in secrets)
    return MultiFernet([Fernet(base64.urlsafe_b64encode(key)) for key in derived])


def seal(text: str) -> str:
    return _cipher(settings.SECRET_KEY).encrypt(text.encode()).decode()


def unseal(sealed: str) -> str:
    try:
        return _cipher(settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS).decrypt(sealed).decode()
    except InvalidToken:
        raise Unreadable("A stored secret was encrypted with another A2A_SECRET_KEY.") from None


class SealedTextField(models.TextField):
    """Plain text in Python, ciphertext in the database and in dumps. Only `isnull` can filter it."""

    def from_db_value(self, value: str | None, *_: Any) -> str | None:
        return None if value is None else unseal(value)

    def get_prep_value(self, value: Any) -> str | None:
        return None if value is None else seal(value)

    def value_to_string(self, obj: models.Model) -> Any:
        return {"sealed": self.get_prep_value(self.value_from_object(obj))}

    def to_python(self, value: Any) -> str | None:
        return self.from_db_value(value["sealed"]) if isinstance(value, dict) else super().to_python(value)
