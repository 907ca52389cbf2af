from typing import Any

from django.apps import apps
from django.core.management import BaseCommand, CommandError

from a2a_platform.operations.tables import as_stored
from a2a_platform.tenants import vault


class Command(BaseCommand):
    help = "Encrypt every stored secret with A2A_SECRET_KEY, so that A2A_SECRET_KEY_FALLBACKS can go."
    requires_system_checks = ["startup"]

    def handle(self, **_: Any) -> None:
        done, unreadable = 0, []
        for model in apps.get_models():
            for field in model._meta.local_fields:
                if not isinstance(field, vault.SealedTextField):
                    continue
                rows = model._base_manager.annotate(stored=as_stored(field)).exclude(stored=None)
                for key, stored in list(rows.values_list("pk", "stored")):
                    try:
                        # A secret that was replaced meanwhile is left alone.
                        done += rows.filter(pk=key, stored=stored).update(**{field.name: vault.unseal(stored)})
                    except vault.Unreadable:
                        unreadable.append(str(field))
        self.stdout.write(f"Encrypted {done} secrets with the current key.")
        if unreadable:
            raise CommandError(
                f"{len(unreadable)} more, in {', '.join(sorted(set(unreadable)))}, need a key that is not in "
                "A2A_SECRET_KEY_FALLBACKS."
            )
