"""Installs a bundle's dependencies, and leaves the result in /tmp/built.zip and uv's cache in /tmp/cache.tar.

Installing runs the packages' own code, so it happens here, with nothing writable but the scratch space.
"""

import compileall
import os
import shutil
import socket
import subprocess
import sys
import tarfile
import tomllib
import zipfile
from pathlib import Path
from py_compile import PycInvalidationMode

_SOURCE = Path("/source")
_OUT = Path("/tmp/bundle")
_CACHE = Path("/tmp/cache")
_OLD_CACHE = Path("/cache.tar")
# The bundle's packages come before the platform's, so its Pydantic is the one that `Run` gets.
_CONSTRAINTS = "pydantic>=2.12,<3\n"


def main(_: socket.socket) -> None:
    shutil.copytree(_SOURCE, _OUT / "code")
    if listed_in := _dependencies():
        print(f"Installing what {listed_in} lists.")
        _install(listed_in)
    # The sandbox cannot write bytecode later, and unpacking does not keep the times that would validate it.
    unchecked = PycInvalidationMode.UNCHECKED_HASH
    compileall.compile_dir(_OUT, quiet=2, force=True, invalidation_mode=unchecked, stripdir="/tmp", prependdir="/")
    with zipfile.ZipFile(
        "/tmp/built.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
    ) as built:
        for path in sorted(_OUT.rglob("*")):
            if path.is_file():
                built.write(path, path.relative_to(_OUT))


def _dependencies() -> str | None:
    if (_SOURCE / "requirements.txt").is_file():
        lines = (_SOURCE / "requirements.txt").read_bytes().splitlines()
        return "requirements.txt" if any(line.partition(b"#")[0].strip() for line in lines) else None
    if not (_SOURCE / "pyproject.toml").is_file():
        return None
    try:
        project = tomllib.loads((_SOURCE / "pyproject.toml").read_text("utf-8-sig"))
    except ValueError as error:
        sys.exit(f"pyproject.toml is not valid TOML in UTF-8: {error}")
    return "pyproject.toml" if "project" in project or "poetry" in project.get("tool", {}) else None


def _install(listed_in: str) -> None:
    if _OLD_CACHE.exists():
        try:
            with tarfile.open(_OLD_CACHE) as cache:
                cache.extraction_filter = lambda member, _: member
                cache.extractall(_CACHE)
        except (tarfile.TarError, OSError):
            shutil.rmtree(_CACHE, ignore_errors=True)
    _CACHE.mkdir(exist_ok=True)
    # Building a local package writes beside its source, and what it leaves there is no part of the bundle.
    work = shutil.copytree(_SOURCE, "/tmp/work")
    Path("/tmp/constraints.txt").write_text(_CONSTRAINTS)
    Path("/tmp/provided.txt").write_text("a2a-platform\n")
    command = ["/uv", "pip", "install", "--requirements", listed_in, "--target", str(_OUT / "packages")]
    command += ["--constraints", "/tmp/constraints.txt", "--excludes", "/tmp/provided.txt", "--no-editable"]
    command += ["--python", sys.executable, "--no-python-downloads", "--cache-dir", str(_CACHE), "--no-progress"]
    command += ["--link-mode", "hardlink", "--color", "never"]
    if subprocess.call(command, cwd=work):
        sys.exit("The dependencies could not be installed.")
    space = shutil.disk_usage("/tmp")
    with tarfile.open("/tmp/cache.tar", "w") as cache:
        # A larger cache would crowd out the next build, which then starts from an empty one.
        if sum(os.lstat(path).st_size for path in _CACHE.rglob("*")) < min(space.total // 4, space.free // 2):
            cache.add(_CACHE, ".")
    shutil.rmtree(_CACHE)
