import asyncio
import os
import sys
from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path
from typing import Any

import httpx2
from django.core.management import BaseCommand, CommandError

from a2a_platform.client import Client, ClientError, Denied
from a2a_platform.client.discovery import BINDINGS
from a2a_platform.client.terminal import credentials, files
from a2a_platform.client.terminal.session import FAILED, WAITING, Session
from a2a_platform.protocol import json
from a2a_platform.protocol.types import MAX_PARTS, Part

_INTERRUPTED = 130


def _header(line: str) -> tuple[str, str]:
    name, colon, value = line.partition(":")
    if not colon:
        raise ArgumentTypeError("write it as 'Name: value'")
    return name.strip(), value.strip()


def _data(document: str) -> Part:
    try:
        return Part(data=json.parse(document))
    except ValueError as error:
        raise ArgumentTypeError(f"it is not JSON: {error}") from None


def _file(path: str) -> Part:
    try:
        return files.attachment(Path(path))
    except OSError as error:
        raise ArgumentTypeError(f"{path}: {error.strerror}") from None


class Command(BaseCommand):
    help = "Send a message to any A2A agent, and follow its task to the end."
    suppressed_base_arguments = {
        *("--version", "--verbosity", "--settings", "--pythonpath", "--traceback", "--no-color", "--force-color")
    }

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("url", metavar="URL", help="the agent's URL, or its card's")
        add("text", metavar="TEXT", nargs="?", help="the message; - reads it from standard input")
        add("--file", type=_file, action="append", default=[], metavar="PATH", help="attach a file")
        add("--data", type=_data, action="append", default=[], metavar="JSON", help="attach JSON data")
        add("--save", type=Path, default=Path("a2a-files"), metavar="FOLDER", help="where to save files (a2a-files)")
        add("--json", action="store_true", help="print each event as a line of JSON, and the whole task last")
        add("--context", default="", metavar="ID", help="start the task in this context")
        add("--task", default="", metavar="ID", help="answer this task or, without a message, follow it")
        add("--cancel", action="store_true", help="cancel the task that --task names")
        add("--extension", action="append", default=[], metavar="URI", help="activate an extension")
        add("--binding", choices=BINDINGS, default="", help="use this one of the card's interfaces")
        add("--endpoint", default="", metavar="URL", help="call this URL in place of the one in the card")
        for name, meaning in credentials.MEANINGS.items():
            add(f"--{name.replace('_', '-')}", help=f"{meaning} (or set A2A_{name.upper()})")
        add("--header", "-H", type=_header, action="append", default=[], help="another header, as 'Name: value'")

    def handle(self, **options: Any) -> None:
        try:
            status = self._send(options)
        except BrokenPipeError:
            # The reader has had enough. Python would complain again when it flushes at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            status = FAILED
        except (OSError, UnicodeError) as error:
            raise CommandError(error) from None
        sys.exit(status)

    def _send(self, options: dict[str, Any]) -> int:
        parts, http = _parts(options), httpx2.AsyncClient()
        gathered = credentials.gathered(options, dict(options["header"]), os.environ)
        client = Client(http, options["url"], gathered, binding=options["binding"], endpoint=options["endpoint"])
        session = Session(client, options["save"], options["extension"], as_json=options["json"])
        session.position.task_id, session.position.context_id = options["task"], options["context"]
        with asyncio.Runner() as runner:
            try:
                if options["cancel"]:
                    runner.run(session.cancel())
                    return 0
                runner.run(session.begin(parts))
                status = session.converse(runner)
            except KeyboardInterrupt:
                status = _INTERRUPTED
            except ClientError as error:
                session.display.note(f"{error}{_advice(client) if isinstance(error, Denied) else ''}")
                return FAILED
            finally:
                session.display.end_line()
                runner.run(http.aclose())
        if status in (WAITING, _INTERRUPTED) and (task_id := session.position.task_id):
            session.display.note(f"The task goes on. Return to it with --task {task_id}")
        return status


def _parts(options: dict[str, Any]) -> list[Part]:
    text = sys.stdin.buffer.read().decode("utf-8-sig") if options["text"] == "-" else options["text"]
    # Arguments that are not valid text arrive with surrogates, which JSON cannot carry.
    parts = [] if text is None else [Part(text=text.encode().decode())]
    parts += [*options["data"], *options["file"]]
    if options["cancel"] and (parts or not options["task"]):
        raise CommandError("--cancel needs --task, and takes no message.", returncode=2)
    if not (parts or options["task"]) or len(parts) > MAX_PARTS:
        raise CommandError(f"Give TEXT, --file or --data (up to {MAX_PARTS} in all), or --task.", returncode=2)
    return parts


def _advice(client: Client) -> str:
    if server := client.withheld_from:
        return f" The credentials in the environment go to {server} only if A2A_CREDENTIALS_FOR names it."
    return " Give --api-key, --token, or --client-id and --client-secret."
