import shlex
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import CommandError

from agents.bundles.author.command import AuthorCommand
from agents.bundles.author.starter import FILES

_NEXT = """\
Started an agent in {folder}. Its handler is `main` in agent.py.

  Test it:    pip install pytest && pytest {folder}
  Run it:     a2a-platform dev {folder}
  Deploy it:  A2A_MANAGEMENT_KEY=... a2a-platform deploy {folder} http://127.0.0.1:8000/a2a/TENANT/AGENT
"""


class Command(AuthorCommand):
    help = "Start a bundle: a small agent with a test."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("folder", metavar="FOLDER", type=Path)

    def handle(self, *, folder: Path, **_: Any) -> None:
        if (folder / "agent.py").exists():
            raise CommandError(f"{folder} already has an agent.py.")
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in FILES.items():
            # An empty requirements.txt would hide the dependencies in a project's pyproject.toml.
            if not (folder / name).exists() and not (
                name == "requirements.txt" and (folder / "pyproject.toml").exists()
            ):
                (folder / name).write_text(text, "utf-8")
        self.say(_NEXT.format(folder=shlex.quote(str(folder))))
