"""The `a2a-platform` command: what must happen before Django reads its settings."""

import argparse
import os
import sys
import tempfile
from importlib.machinery import PathFinder
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line, load_command_class

from a2a_platform.operations import lifeline, listening

# These talk to a platform over HTTP, and need no settings, data folder or database.
_CLIENT_COMMANDS = {"send", "init", "deploy", "logs", "dev"}
_HELP = {"help", "--help", "-h"}
_ROOT = str(Path(__file__).resolve().parent.parent)


def main() -> None:
    lifeline.follow_parent()
    _arrange_imports()
    command = sys.argv[1] if len(sys.argv) > 1 else "help"
    try:
        if command in _CLIENT_COMMANDS:
            client = load_command_class("a2a_platform", command)
            client.requires_system_checks = []
            client.run_from_argv(sys.argv)
        elif command in ("version", "--version"):
            _print_version()
        elif command in _HELP or _HELP.intersection(sys.argv[2:]) - {"help"}:
            with tempfile.TemporaryDirectory() as scratch:
                os.environ["A2A_DATA_DIR"] = scratch
                _run_django()
        else:
            _prepare(command)
            _run_django()
    except ImproperlyConfigured as error:
        sys.exit(str(error))


def _print_version() -> None:
    from importlib.metadata import version

    print(version("a2a-platform"))


def _run_django() -> None:
    from django.conf import settings
    from django.db import OperationalError

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "a2a_platform.settings")
    # Django would swallow a mistake in the settings, and report that the command is unknown.
    settings.INSTALLED_APPS  # noqa: B018
    try:
        execute_from_command_line()
    except OperationalError as error:
        sys.exit(f"Cannot use the database: {error}")


def _prepare(command: str) -> None:
    if command in ("web", "worker"):
        if not (os.environ.get("DATABASE_URL") or os.environ.get("REDIS_URL") or lifeline.supervised):
            sys.exit(f"`{command}` is one role of a cluster. Set DATABASE_URL and REDIS_URL, or run `up`.")
        if not (os.environ.get("A2A_SECRET_KEY", "").strip() or lifeline.supervised):
            sys.exit(f"`{command}` needs A2A_SECRET_KEY, the same on every host.")
    if command in ("up", "demo", "web") and not os.environ.get("A2A_PUBLIC_URL"):
        parser = argparse.ArgumentParser(prog=f"a2a-platform {command}", add_help=False)
        listening.add_arguments(parser)
        address, _ = parser.parse_known_args(sys.argv[2:])
        os.environ["A2A_PUBLIC_URL"] = listening.url(address.host, address.port)


def _arrange_imports() -> None:
    """Make the current folder importable, for A2A_AGENT_MODULES, without letting it replace our packages."""
    here = os.getcwd()
    if here not in sys.path:
        sys.path.append(here)
    if not lifeline.supervised and sys.argv[1:2] in (["up"], ["demo"], ["web"], ["worker"]):
        for name in ("agents", "tasks"):
            _report_namesakes(name)
    if sys.path[0] != _ROOT and any(_namesake(name, sys.path) for name in ("agents", "tasks")):
        sys.path.insert(0, _ROOT)


def _namesake(name: str, folders: list[str]) -> str | None:
    spec = PathFinder.find_spec(name, folders)
    origin = spec.origin if spec else None
    return origin if origin and Path(origin).resolve() != Path(_ROOT, name, "__init__.py") else None


def _report_namesakes(name: str) -> None:
    # A checkout's copy of our own package is nobody's module.
    folders = [folder for folder in sys.path if not Path(folder, "a2a_platform").is_dir()]
    for origin in {_namesake(name, [folder]) for folder in folders} - {None}:
        print(
            f"Warning: {origin} has the name of the platform's own `{name}` package, so agents cannot import it. "
            "Rename it, or deploy the agent that needs it as a bundle.",
            file=sys.stderr,
        )
