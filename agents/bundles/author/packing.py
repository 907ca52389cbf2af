"""A project's folder as a zip: what git would keep, and never a `.env` file."""

import io
import os
import zipfile
from collections.abc import Iterator
from pathlib import Path

from django.core.management import CommandError
from pathspec import GitIgnoreSpec

from agents.bundles import archive

# Each .gitignore that applies, outermost first, with its folder.
Rules = list[tuple[Path, GitIgnoreSpec]]


def files(folder: Path) -> list[Path]:
    folder = folder.resolve()
    if not (folder / archive.ENTRY_FILE).exists():
        raise CommandError(f"There is no {archive.ENTRY_FILE} in {folder}. `a2a-platform init` starts a project.")
    found = []
    for path in _walk(folder, _inherited(folder)):
        found.append(path)
        if len(found) > archive.MAX_FILES:
            raise CommandError(f"The folder has more than {archive.MAX_FILES:,} files. List some in .gitignore.")
    if folder / archive.ENTRY_FILE not in found:
        raise CommandError(f"A .gitignore leaves out {archive.ENTRY_FILE}.")
    return found


def pack(folder: Path) -> bytes:
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as bundle:
        for path in files(folder):
            try:
                bundle.write(path, path.relative_to(folder.resolve()))
            except UnicodeError:
                raise CommandError(f"The name of {str(path)!r} is not in UTF-8.") from None
    return packed.getvalue()


def _walk(folder: Path, rules: Rules) -> Iterator[Path]:
    names = sorted(os.listdir(folder))
    if archive.is_foreign_folder(names):
        return
    rules = rules + _own_rules(folder)
    for path in (folder / name for name in names if not archive.is_left_out(name)):
        if _is_ignored(path, rules):
            continue
        if path.is_symlink() or not (path.is_dir() or path.is_file()):
            raise CommandError(f"{path} is a link or a special file. Copy it in, or list it in .gitignore.")
        yield from _walk(path, rules) if path.is_dir() else [path]


def _is_ignored(path: Path, rules: Rules) -> bool:
    slash = "/" if path.is_dir() and not path.is_symlink() else ""
    for folder, spec in reversed(rules):
        verdict = spec.check_file(path.relative_to(folder).as_posix() + slash).include
        if verdict is not None:
            return verdict
    return False


def _inherited(folder: Path) -> Rules:
    """Those of the repository around `folder`, but for any that ignores the very folder that was asked for."""
    root = next((above for above in (folder, *folder.parents) if (above / ".git").exists()), folder)
    rules = [rule for above in reversed(folder.parents) if above.is_relative_to(root) for rule in _own_rules(above)]
    return [rule for rule in rules if not _is_ignored(folder, [rule])]


def _own_rules(folder: Path) -> Rules:
    file = folder / ".gitignore"
    if not file.is_file():
        return []
    # As git does, take bytes that are not UTF-8 as they are.
    text = file.read_text("utf-8-sig", "surrogateescape")
    if "\0" in text:
        raise CommandError(f"{file} seems to be in UTF-16, so it would ignore nothing. Save it as UTF-8.")
    try:
        return [(folder, GitIgnoreSpec.from_lines(text.split("\n"), backend="simple"))]
    except ValueError as error:
        raise CommandError(f"{file} has a pattern that is not valid: {error}") from None
