import signal
import tempfile
import time
from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

from django.core.management import CommandError
from dotenv import dotenv_values

from agents.bundles import NO_SANDBOX
from agents.bundles.author import packing
from agents.bundles.author.command import AuthorCommand
from agents.bundles.author.local import TENANT, LocalPlatform
from agents.bundles.author.remote import Remote, printable

_SLUG = "agent"
_LOOK_SECONDS = 0.3


class Command(AuthorCommand):
    help = "Run a bundle on a throwaway platform on this machine, and reload it when a file changes."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("folder", metavar="FOLDER", type=Path, nargs="?", default=Path())
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument(
            "--no-sandbox",
            action="store_true",
            help="run it in this Python, with the packages that are installed here (the default without bubblewrap)",
        )

    def handle(self, *, folder: Path, port: int, no_sandbox: bool, **_: Any) -> None:
        self._folder = folder.resolve()
        packing.files(self._folder)
        self._sandboxed = not no_sandbox
        self._registered = self._imported = False
        self._secrets: set[str] = set()
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with tempfile.TemporaryDirectory(prefix="a2a-dev-") as data:
            self._platform = LocalPlatform(self._folder, Path(data), port)
            try:
                self._platform.start()
                self._url = f"{self._platform.url}/a2a/{TENANT}/{_SLUG}"
                self._remote = Remote(self._url, self._platform.create_tenant())
                self._follow()
            finally:
                self._platform.stop()

    def _follow(self) -> None:
        loaded: object = None
        log: Iterator[list[str]] | None = None
        while True:
            self._platform.check()
            if (state := self._state()) != loaded:
                loaded = state
                try:
                    self._load()
                    self.say(f"Ready. Try: a2a-platform send {self._url} hello\n")
                except (CommandError, OSError) as error:
                    self.say(f"{printable(str(error))}\nWaiting for a change.\n")
            if self._registered:
                log = log or self._remote.log(1000)
                self.say("".join(f"{line}\n" for line in next(log)))
            time.sleep(_LOOK_SECONDS)

    def _state(self) -> object:
        try:
            watched = [*packing.files(self._folder), *self._folder.glob(".env")]
            return [(path, path.stat().st_mtime_ns, path.stat().st_size) for path in watched]
        except (CommandError, OSError) as error:
            return str(error)

    def _load(self) -> None:
        if self._sandboxed:
            try:
                self._remote.deploy(packing.pack(self._folder), {"access": "public"}, self.say)
            except CommandError as error:
                if not str(error).startswith(NO_SANDBOX):
                    raise
                self.say(f"{error}\nRunning it in this Python instead, with the packages that are installed here.\n")
                self._sandboxed = False
        if not self._sandboxed:
            self._load_in_process()
        self._registered = True
        self._load_secrets()

    def _load_in_process(self) -> None:
        if self._imported:
            self._platform.stop()
            self._platform.start()
        self._imported = True
        if self._registered:
            self._remote.call("POST", f"{_SLUG}/refresh-card/")
        else:
            agent = {"slug": _SLUG, "runtime": "installed", "config": {"handler": "agent:main"}, "access": "public"}
            self._remote.call("POST", "", json=agent)

    def _load_secrets(self) -> None:
        try:
            values = dotenv_values(self._folder / ".env", encoding="utf-8-sig")
        except UnicodeError:
            raise CommandError("Save .env as UTF-8.") from None
        secrets = {quote(name, safe=""): value for name, value in values.items() if value}
        for name in self._secrets - secrets.keys():
            self._remote.call("DELETE", f"{_SLUG}/secrets/{name}/")
            self._secrets.remove(name)
        for name, value in secrets.items():
            self._remote.call("PUT", f"{_SLUG}/secrets/{name}/", json={"value": value})
            self._secrets.add(name)
