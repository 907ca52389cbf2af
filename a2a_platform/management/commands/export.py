from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser

from a2a_platform.operations import archive, data_folder, schema


class Command(BaseCommand):
    help = "Write the whole installation to a zip file, for `import`. The platform may be running."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--without-files", action="store_true", help="leave out large artifacts and bundles")

    def handle(self, *, file: Path, without_files: bool, **_: Any) -> None:
        if not schema.is_current():
            place = "this database" if settings.A2A_CLUSTER else settings.A2A_DATA_DIR
            raise CommandError(f"There is no installation in {place}, or it needs `a2a-platform migrate`.")
        try:
            with data_folder.private_file(file) as draft:
                archive.write(draft, with_files=not without_files)
        except OSError as error:
            raise CommandError(f"Cannot write {file}: {error.strerror}.") from None
        self.stdout.write(f"Wrote {file}. Importing it takes this installation's secret key, which is not in it.")
