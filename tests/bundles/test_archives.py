"""Packing a folder, and taking a zip as people make them."""

import io
import random
import stat
import subprocess
import zipfile

import pytest
from django.core.management import CommandError

from agents.bundles import archive
from agents.bundles.author import packing
from tests.bundles.tools import zipped

pytestmark = pytest.mark.once

PROJECT = {"agent.py": b"code", "data/café.txt": b"text"}


def contents(bundle):
    with zipfile.ZipFile(io.BytesIO(bundle)) as opened:
        return {name: opened.read(name) for name in opened.namelist()}


def entry(name, mode=0, **fields):
    info = zipfile.ZipInfo(name)
    info.external_attr = mode << 16
    for field, value in fields.items():
        setattr(info, field, value)
    return info


def renamed(bundle, old, new):
    """zipfile marks every name that is not ASCII as UTF-8, and other tools do not."""
    return bundle.replace(old, new)


FROM_FINDER = {
    "my agent/": b"",
    "my agent/agent.py": b"code",
    "my agent/data/cafe??.txt": b"text",
    "my agent/.DS_Store": b"",
    "my agent/.env": b"KEY=1",
    "my agent/env/pyvenv.cfg": b"",
    entry("my agent/env/bin/python", stat.S_IFLNK): b"/usr/bin/python",
    "__MACOSX/my agent/._agent.py": b"",
}
FROM_POWERSHELL = {"a\\a\\agent.py": b"code", "a\\a\\data\\": b"", "a\\a\\data\\café.txt": b"text", "a\\Thumbs.db": b""}


@pytest.mark.parametrize(
    "upload",
    [
        zipped(PROJECT),
        zipped({f"./{name}": content for name, content in PROJECT.items()} | {"data/.env.local": b"KEY=1"}),
        renamed(zipped(FROM_FINDER), b"e??", "e\u0301".encode()),
        zipped(FROM_POWERSHELL),
    ],
    ids=["plain", "dotted", "macOS", "Windows"],
)
def test_zips_as_people_make_them_give_the_same_project(upload):
    assert contents(archive.tidied(upload, 10_000)) == PROJECT


@pytest.mark.parametrize(
    ("extra", "reason"),
    [
        ({"../up.py": ""}, "leaves the bundle's folder"),
        ({"data\\..\\..\\up.py": ""}, "leaves the bundle's folder"),
        ({"/etc/up.py": ""}, "leaves the bundle's folder"),
        ({"C:\\up.py": ""}, "leaves the bundle's folder"),
        ({entry("link", stat.S_IFLNK): "data"}, "is a link"),
        ({entry("pipe", stat.S_IFIFO): ""}, "is a link or a special file"),
        ({"./agent.py": "other"}, "twice"),
        ({"agent.py/inner": ""}, "both a file and a folder"),
        ({"a/" * 50 + "deep": ""}, "too long or too deep"),
        ({"x" * 300: ""}, "too long or too deep"),
        ({"bomb": b"\0" * 5 * 2**20}, "Unpacked, the bundle is larger than 4 MB"),
        ({"noise": random.Random(1).randbytes(2**20)}, "The zip is larger than 1 MB"),
        ({f"{number}": "" for number in range(4999)}, "5,001 files, and the limit is 5,000"),
        ({entry("packed", compress_type=zipfile.ZIP_BZIP2): "x"}, "another method than Deflate"),
    ],
)
def test_a_zip_past_a_limit_is_refused(extra, reason):
    with pytest.raises(archive.BadArchive, match=reason):
        archive.tidied(zipped(PROJECT | extra), 2**20)


def test_a_refusal_names_its_cause():
    with pytest.raises(archive.BadArchive, match=r"no agent\.py"):
        archive.tidied(zipped({"one/agent.py": "", "two/agent.py": ""}), 10_000)
    with pytest.raises(archive.BadArchive, match="not in UTF-8"):
        archive.tidied(renamed(zipped({"agent.py": "", "??.txt": ""}), b"??", "한".encode("cp949")), 10_000)


def test_a_damaged_zip_is_refused_or_read_right():
    chance, clean, refused = random.Random(8), zipped(PROJECT), 0
    for _ in range(3000):
        damaged = bytearray(clean)
        for _ in range(chance.randint(1, 3)):
            damaged[chance.randrange(len(damaged))] = chance.randrange(256)
        try:
            assert contents(archive.tidied(bytes(damaged), 10_000))["agent.py"] == b"code"
        except archive.BadArchive:
            refused += 1
    assert 1000 < refused < 3000


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def test_packing_keeps_what_git_keeps(tmp_path):
    names = "agent.py a.log keep.log top sub/top sub/b.log sub/x.tmp x.tmp build/out build/keep.log docs/a/b.md é.bin"
    write(tmp_path / "project", dict.fromkeys([*names.split(), "sub/build", "#hash", "outer.key"], b""))
    rules = "\ufeff*.log\r\n!keep.log\r\n/top  \r\nbuild/\r\ndocs/**/*.md\r\né.*\r\n\\#hash\r\n".encode() + b"# caf\xe9"
    write(tmp_path, {".gitignore": b"*.key", "project/.gitignore": rules, "project/sub/.gitignore": b"*.tmp\n!b.log"})
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    kept = subprocess.check_output(
        ["git", "ls-files", "-oz", "--exclude-standard"], cwd=tmp_path / "project", text=True
    )
    assert sorted(contents(packing.pack(tmp_path / "project"))) == sorted(kept.split("\0")[:-1])


def test_packing_never_takes_secrets_or_environments(tmp_path):
    private = [".env", ".env.production", "sub/.ENV", "venv/pyvenv.cfg", "venv/x", "d/secret-key", "d/db.sqlite3"]
    write(tmp_path, {**dict.fromkeys(private, b"secret"), "agent.py": b"", ".gitignore": b"!.env"})
    assert sorted(contents(packing.pack(tmp_path))) == [".gitignore", "agent.py"]


def test_packing_stops_at_a_link_or_an_unreadable_gitignore(tmp_path):
    write(tmp_path, {"agent.py": b"", ".gitignore": "link\r\n".encode("utf-16")})
    (tmp_path / "link").symlink_to("agent.py")
    with pytest.raises(CommandError, match="UTF-16"):
        packing.pack(tmp_path)
    (tmp_path / ".gitignore").unlink()
    with pytest.raises(CommandError, match="link is a link"):
        packing.pack(tmp_path)
