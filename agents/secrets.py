"""Values that a tenant gives to an agent's code. They are sealed at rest, and only that code reads them back."""

import re

from django.db import transaction

from a2a_platform.protocol.errors import InvalidParams
from a2a_platform.tenants import audit
from a2a_platform.tenants.actors import Actor
from a2a_platform.tenants.models import Role
from agents.models import Agent, Secret

MAX_SECRETS = 100
MAX_BYTES = 64 * 1024

_NAME = re.compile(r"[A-Za-z_][\w.-]{0,99}", re.ASCII)


def read(agent_id: int, name: str) -> str | None:
    if not _NAME.fullmatch(name):
        return None
    return Secret.objects.filter(agent_id=agent_id, name=name).values_list("value", flat=True).first()


def write(actor: Actor, agent: Agent, name: str, value: str) -> Secret:
    """Running tasks see the new value too: a secret is no part of a revision."""
    actor.require(agent.tenant, Role.DEVELOPER)
    if not _NAME.fullmatch(name):
        raise InvalidParams("name", "Use up to 100 letters, digits, dots, hyphens and underscores, a letter first.")
    if not 0 < len(value.encode()) <= MAX_BYTES:
        raise InvalidParams("value", f"A secret is between 1 byte and {MAX_BYTES // 1024} KiB long.")
    with transaction.atomic():
        if agent.secrets.exclude(name=name).count() >= MAX_SECRETS:
            raise InvalidParams("name", f"An agent may have at most {MAX_SECRETS} secrets.")
        # Without reading the old value, which may be sealed under a key that is lost.
        secret = Secret(agent=agent, name=name, value=value)
        Secret.objects.bulk_create(
            [secret], update_conflicts=True, unique_fields=["agent", "name"], update_fields=["value", "updated_at"]
        )
        audit.record(actor, agent.tenant, "secret.write", agent, {"name": name})
    return secret


def delete(actor: Actor, agent: Agent, name: str) -> None:
    actor.require(agent.tenant, Role.DEVELOPER)
    with transaction.atomic():
        agent.secrets.defer("value").get(name=name).delete()
        audit.record(actor, agent.tenant, "secret.delete", agent, {"name": name})
