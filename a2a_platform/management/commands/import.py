import zlib
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from django.core.management import BaseCommand, CommandError, CommandParser
from django.db import DatabaseError

from a2a_platform.operations import archive, schema


class Command(BaseCommand):
    help = "Fill an empty installation, of either shape, from a file that `export` wrote."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *, file: Path, **_: Any) -> None:
        try:
            with file.open("rb") as source:
                schema.migrate()
                archive.read(source)
        except (BadZipFile, zlib.error, EOFError, KeyError, ValueError) as error:
            raise CommandError(f"{file} is damaged, or is not an export: {error}") from None
        except (OSError, DatabaseError) as error:
            raise CommandError(f"Nothing was imported: {error}") from None
        self.stdout.write(f"Imported {file}.")
