"""Whom we trust, and how we present a client certificate."""

import secrets
import ssl
import tempfile
from functools import cache, lru_cache

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured


def _new_context(ca_file: str) -> ssl.SSLContext:
    context = ssl.create_default_context()
    context.set_alpn_protocols(["http/1.1"])
    if ca_file:
        try:
            context.load_verify_locations(ca_file)
        except OSError as error:
            raise ImproperlyConfigured(f"A2A_OUTBOUND_CA_FILE is not a readable PEM file: {error}") from None
    return context


_shared_context = cache(_new_context)


def default_context() -> ssl.SSLContext:
    return _shared_context(settings.A2A_OUTBOUND_CA_FILE)


@lru_cache(maxsize=256)
def client_context(certificate: str, private_key: str) -> ssl.SSLContext:
    """For mutual TLS; both arguments are PEM. Blocks while the system's authorities are read."""
    from cryptography.hazmat.primitives import serialization

    # OpenSSL loads keys only from files, so the key touches the disk under a password that never does.
    password = secrets.token_hex(32).encode()
    locked = serialization.load_pem_private_key(private_key.encode(), None).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.BestAvailableEncryption(password)
    )
    context = _new_context(settings.A2A_OUTBOUND_CA_FILE)
    with tempfile.NamedTemporaryFile() as file:
        file.write(locked + certificate.encode())
        file.flush()
        context.load_cert_chain(file.name, password=password)
    return context
