"""Zips that we do not trust: a tenant's upload, and what its build hands back."""

import io
import re
import shutil
import stat
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

MAX_FILES = 5000
UNPACKED_RATIO = 4
ENTRY_FILE = "agent.py"

_MAX_DEPTH = 40
_BLOCK = 4096
# Entries of any kind, the skipped ones too. Reading the list of them costs time and memory for each.
_MAX_ENTRIES = 200_000
_ENTRY_MARK = b"PK\x01\x02"
_CLUTTER = re.compile(r"\.git|\.venv|__pycache__|__macosx|\._.*|\.ds_store|thumbs\.db|desktop\.ini", re.IGNORECASE)
_SECRETS = re.compile(r"\.env(\..*|rc|~)?", re.IGNORECASE)
# A folder with one of these is a virtual environment, or the data folder of a platform that was run there.
_FOLDER_MARKS = ({"pyvenv.cfg"}, {"secret-key", "db.sqlite3"})

Members = dict[tuple[str, ...], zipfile.ZipInfo]


class BadArchive(Exception):
    pass


def is_left_out(name: str) -> bool:
    """Whether a file or folder of this name stays out of every bundle."""
    return bool(_CLUTTER.fullmatch(name) or _SECRETS.fullmatch(name))


def is_foreign_folder(names: Sequence[str]) -> bool:
    return ENTRY_FILE not in names and any(marks.issubset(names) for marks in _FOLDER_MARKS)


def tidied(upload: bytes, max_bytes: int) -> bytes:
    """The project in `upload` as a new zip, with agent.py at its top and without clutter or `.env` files."""
    if len(upload) > max_bytes:
        raise BadArchive(f"The zip is larger than {max_bytes / 2**20:g} MB.")
    with _opened(io.BytesIO(upload)) as given:
        members = _project(_members(given))
        _check(members, MAX_FILES, max_bytes * UNPACKED_RATIO)
        with zipfile.ZipFile(result := io.BytesIO(), "w") as tidy:
            for parts, member in sorted(members.items()):
                entry = zipfile.ZipInfo("/".join(parts))
                entry.external_attr, entry.compress_type = (stat.S_IFREG | _mode(member)) << 16, zipfile.ZIP_DEFLATED
                with given.open(member) as content, tidy.open(entry, "w") as copy:
                    shutil.copyfileobj(content, copy)
    return result.getvalue()


def unpack(file: IO[bytes], folder: Path, max_bytes: int) -> list[str]:
    """Into plain files that anyone may read, since the sandbox may be another user. Returns their names."""
    with _opened(file) as given:
        members = _members(given)
        for parent in sorted(_check(members, _MAX_ENTRIES, max_bytes)):
            folder.joinpath(*parent).mkdir(exist_ok=True)
            folder.joinpath(*parent).chmod(0o755)
        for parts, member in members.items():
            with given.open(member) as content, folder.joinpath(*parts).open("xb") as copy:
                shutil.copyfileobj(content, copy)
            folder.joinpath(*parts).chmod(_mode(member))
    return [parts[-1] for parts in members]


def unpacked_size(file: IO[bytes]) -> int:
    """On a disk, where even a tiny file or a folder takes a block."""
    with _opened(file) as given:
        members = _members(given)
    folders = {parts[:depth] for parts in members for depth in range(len(parts))}
    return _BLOCK * (len(folders) + sum(member.file_size // _BLOCK + 1 for member in members.values()))


@contextmanager
def _opened(file: IO[bytes]) -> Iterator[zipfile.ZipFile]:
    file.seek(0)
    if sum(piece.count(_ENTRY_MARK) for piece in iter(lambda: file.read(2**20), b"")) > _MAX_ENTRIES:
        raise BadArchive(f"The zip has more than {_MAX_ENTRIES:,} entries.")
    try:
        # macOS writes names in UTF-8 without marking them so.
        with zipfile.ZipFile(file, metadata_encoding="utf-8") as opened:
            yield opened
    except UnicodeDecodeError as error:
        name = error.object.decode(errors="replace")[:200]
        raise BadArchive(f"The name {name!r} is not in UTF-8. Rename the file, or use `a2a-platform deploy`.") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OverflowError) as error:
        raise BadArchive(f"This is not a zip, or it is damaged: {str(error)[:200]}") from None


def _members(given: zipfile.ZipFile) -> Members:
    members: Members = {}
    for member in given.infolist():
        # Windows PowerShell writes backslashes, and macOS takes accents apart.
        name = unicodedata.normalize("NFC", member.orig_filename.replace("\\", "/"))
        parts = tuple(part for part in name.split("/") if part not in ("", "."))
        if ".." in parts or re.match(r"/.|[A-Za-z]:/", name):
            raise BadArchive(f"The path {name[:200]!r} leaves the bundle's folder.")
        if name.endswith("/") or not parts or stat.S_ISDIR(member.external_attr >> 16):
            continue
        too_long = len(name.encode()) > 1024 or any(len(part.encode()) > 255 for part in parts)
        if too_long or len(parts) > _MAX_DEPTH or re.search(r"[\0-\x0c\x0e-\x1f]", name):
            raise BadArchive(f"The path {name[:200]!r} is too long or too deep, or has a control character.")
        if members.setdefault(parts, member) is not member:
            raise BadArchive(f"The zip holds {name[:200]!r} twice.")
    return members


def _project(members: Members) -> Members:
    names: dict[tuple[str, ...], list[str]] = {}
    for parts in members:
        names.setdefault(parts[:-1], []).append(parts[-1])
    foreign = {folder for folder, within in names.items() if is_foreign_folder(within)}
    members = {
        parts: member
        for parts, member in members.items()
        if not any(is_left_out(part) or parts[:depth] in foreign for depth, part in enumerate(parts))
    }
    while (ENTRY_FILE,) not in members:
        if len({parts[0] for parts in members}) != 1 or any(len(parts) == 1 for parts in members):
            raise BadArchive(f"The zip has no {ENTRY_FILE} at its top, or in a single folder there.")
        members = {parts[1:]: member for parts, member in members.items()}
    return members


def _check(members: Members, max_files: int, max_bytes: int) -> set[tuple[str, ...]]:
    """Returns the folders. zipfile never reads more of a member than its stated size."""
    if len(members) > max_files:
        raise BadArchive(f"The bundle has {len(members):,} files, and the limit is {max_files:,}.")
    if sum(member.file_size for member in members.values()) > max_bytes:
        raise BadArchive(f"Unpacked, the bundle is larger than {max_bytes / 2**20:g} MB.")
    folders: set[tuple[str, ...]] = {()}
    for parts, member in members.items():
        name = repr("/".join(parts)[:200])
        folders.update(parts[:depth] for depth in range(len(parts)))
        if len(folders) > max_files:
            raise BadArchive(f"The bundle has more than {max_files:,} folders.")
        if stat.S_IFMT(member.external_attr >> 16) not in (0, stat.S_IFREG):
            raise BadArchive(f"{name} is a link or a special file. A bundle holds only plain files.")
        if member.flag_bits & 1:
            raise BadArchive(f"{name} is encrypted. Make the zip without a password.")
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise BadArchive(f"{name} is compressed with another method than Deflate.")
    if both := folders & members.keys():
        raise BadArchive(f"{'/'.join(both.pop())[:200]!r} is both a file and a folder.")
    return folders


def _mode(member: zipfile.ZipInfo) -> int:
    return 0o755 if member.external_attr >> 16 & stat.S_IXUSR else 0o644
