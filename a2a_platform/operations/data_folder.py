"""The folder that holds an installation's local state."""

import os
import secrets
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from django.core.exceptions import ImproperlyConfigured

# Holds where the server last ran, so that other commands print links that work.
LAST_URL = "public-url"


def path() -> Path:
    return Path(os.environ.get("A2A_DATA_DIR") or ".data").expanduser().resolve()


def create() -> Path:
    folder = path()
    try:
        if not folder.is_dir():
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            (folder / ".gitignore").write_text("*\n")
    except OSError as error:
        raise ImproperlyConfigured(f"Cannot make the data folder {folder}: {error.strerror}.") from None
    return folder


def database() -> Path:
    """The folder may be one that others can read, and SQLite gives its journals the database's permissions."""
    file = create() / "db.sqlite3"
    if not file.exists():
        file.touch(mode=0o600)
    return file


def secret_key() -> str:
    file = path() / "secret-key"
    if not file.exists():
        # Linking fails if another process got there first, and then its key is the key.
        with suppress(FileExistsError), private_file(create() / file.name, os.link) as draft:
            draft.write(f"{secrets.token_urlsafe(48)}\n".encode())
    return file.read_text().strip()


def read(name: str) -> str:
    try:
        return (path() / name).read_text().strip()
    except OSError:
        return ""


def write(name: str, text: str) -> None:
    with private_file(create() / name) as draft:
        draft.write(f"{text}\n".encode())


@contextmanager
def private_file(file: Path, publish: Callable[[str, Path], None] = os.replace) -> Iterator[IO[bytes]]:
    """Only its owner can read it, and it takes its name only once it is whole and on disk."""
    descriptor, draft = tempfile.mkstemp(dir=file.parent)
    try:
        with open(descriptor, "wb") as stream:
            yield stream
            stream.flush()
            os.fsync(descriptor)
        publish(draft, file)
    finally:
        Path(draft).unlink(missing_ok=True)
