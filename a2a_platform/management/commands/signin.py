from argparse import ArgumentParser
from typing import Any

from django.core.management import CommandError

from a2a_platform.management.base import AccessCommand
from a2a_platform.tenants.actors import COMMAND_LINE
from a2a_platform.tenants.models import User
from a2a_platform.tenants.signin import signin_link


class Command(AccessCommand):
    help = "Print a one-time link into the console."

    def add_arguments(self, parser: ArgumentParser) -> None:
        who = parser.add_mutually_exclusive_group()
        who.add_argument("--tenant", metavar="SLUG", help="sign in as this tenant's owner, not as the operator")
        who.add_argument("--user", metavar="USERNAME", help="sign in as this person, who can then set a new password")

    def handle(self, *, tenant: str | None, user: str | None, **options: Any) -> None:
        found = COMMAND_LINE.tenants().filter(slug=tenant).first()
        if tenant is not None and found is None:
            raise CommandError(f"There is no tenant {tenant!r}.")
        person = User.objects.filter(username=(user or "").lower()).first()
        if user is not None and person is None:
            raise CommandError(f"There is no user {user!r}.")
        self.stdout.write(signin_link(COMMAND_LINE, found, user=person))
