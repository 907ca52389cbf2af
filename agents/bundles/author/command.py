"""What the author's commands share."""

import sys
from typing import Any

from django.core.management import BaseCommand, CommandError

_INTERRUPTED = 130


class AuthorCommand(BaseCommand):
    suppressed_base_arguments = {
        *("--version", "--verbosity", "--settings", "--pythonpath", "--traceback", "--no-color", "--force-color")
    }

    def execute(self, *args: Any, **options: Any) -> None:
        try:
            super().execute(*args, **options)
        except KeyboardInterrupt:
            sys.exit(_INTERRUPTED)
        except BrokenPipeError:
            pass
        except OSError as error:
            raise CommandError(f"{error.filename}: {error.strerror}." if error.filename else str(error)) from None

    def say(self, text: str) -> None:
        self.stdout.write(text, ending="")
        self.stdout.flush()
