import json
from argparse import ArgumentParser
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management import CommandError

from a2a_platform.management.base import AccessCommand
from a2a_platform.tenants.actors import COMMAND_LINE
from a2a_platform.tenants.tenancy import create_tenant


class Command(AccessCommand):
    help = "Create a tenant, and print its first management key."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("slug", help="its name in URLs")
        parser.add_argument("--unlimited", action="store_true", help="lift its quotas")

    def handle(self, *, slug: str, unlimited: bool, **options: Any) -> None:
        try:
            tenant, key = create_tenant(COMMAND_LINE, slug, unlimited=unlimited)
        except ValidationError as error:
            raise CommandError(f"Cannot create the tenant {slug!r}. {' '.join(error.messages)}") from None
        self.stdout.write(json.dumps({"tenant": tenant.slug, "managementKey": key}))
