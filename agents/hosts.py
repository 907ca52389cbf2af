"""Host names of an agent's own. The tenant asks for one, and the operator approves it."""

import re
from urllib.parse import urlsplit

from django.conf import settings
from django.db import IntegrityError, transaction
from django.utils import timezone

from a2a_platform.protocol.errors import InvalidParams
from a2a_platform.tenants import audit
from a2a_platform.tenants.actors import Actor
from a2a_platform.tenants.models import Role
from agents.models import Agent, HostName
from agents.registry import Conflict

MAX_PER_AGENT = 10

_LABEL = r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?"
# The last label starts with a letter, which rules out an IP address.
_NAME = re.compile(rf"({_LABEL}\.)+(?=[a-z]){_LABEL}")


def request(actor: Actor, agent: Agent, name: str) -> HostName:
    actor.require(agent.tenant, Role.DEVELOPER)
    name = _normalized(name)
    with transaction.atomic():
        if agent.host_names.exclude(name=name).count() >= MAX_PER_AGENT:
            raise InvalidParams("name", f"An agent may have at most {MAX_PER_AGENT} host names.")
        host, created = agent.host_names.get_or_create(name=name)
        if created:
            audit.record(actor, agent.tenant, "host.request", host, {"agent": agent.slug})
    return host


def approve(actor: Actor, host: HostName) -> HostName:
    actor.require_operator()
    if host.approved_at is None:
        try:
            with transaction.atomic():
                host.approved_at = timezone.now()
                host.save(update_fields=["approved_at"])
                audit.record(actor, host.agent.tenant, "host.approve", host, {"agent": host.agent.slug})
        except IntegrityError:
            host.approved_at = None
            raise Conflict("Another agent has this host name. Remove it there first.") from None
    return host


def remove(actor: Actor, host: HostName) -> None:
    actor.require(host.agent.tenant, Role.DEVELOPER)
    with transaction.atomic():
        host.delete()
        audit.record(actor, host.agent.tenant, "host.remove", host, {"agent": host.agent.slug})


def _normalized(name: str) -> str:
    try:
        name = name.strip().removesuffix(".").encode("idna").decode().lower()
    except UnicodeError:
        name = ""
    if len(name) > 253 or not _NAME.fullmatch(name):
        raise InvalidParams("name", "Give a host name such as agent.example.com, without a scheme, port or path.")
    if name == urlsplit(settings.A2A_PUBLIC_URL).hostname:
        raise InvalidParams("name", "This is the platform's own host name.")
    return name
