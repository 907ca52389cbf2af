import json
from argparse import ArgumentParser
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management import CommandError

from a2a_platform.management.base import AccessCommand
from a2a_platform.tenants.actors import COMMAND_LINE
from a2a_platform.tenants.management_keys import create_key


class Command(AccessCommand):
    help = "Print a new management key for the whole installation."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--name", default="operator", help="how the audit log names it")

    def handle(self, *, name: str, **options: Any) -> None:
        try:
            key, secret = create_key(COMMAND_LINE, None, name=name)
        except ValidationError as error:
            raise CommandError(f"--name: {' '.join(error.messages)}") from None
        self.stdout.write(json.dumps({"managementKey": secret, "expiresAt": key.expires_at.isoformat()}))
