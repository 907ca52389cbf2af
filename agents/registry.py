"""Every change to an agent. `fields` are those of `definition.Definition`, in wire form.

When one of these functions returns, its change is in force in every process.
"""

import difflib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.utils import timezone

from a2a_platform.protocol.base import Struct
from a2a_platform.protocol.errors import InvalidParams, TransportError
from a2a_platform.tenants import audit
from a2a_platform.tenants.actors import SCHEDULE, Actor
from a2a_platform.tenants.models import Role, Tenant
from a2a_platform.tenants.models.tenant import validate_slug
from agents import credentials, definition, directory, runtimes
from agents.models import Agent, Revision
from agents.runtimes import RuntimeConfig

MAX_AGENTS = 10_000

_COLUMNS = (*definition.Definition.model_fields, "runtime_card")
# Going back to old code must not open an agent to callers who have been shut out since.
_KEPT_BY_ROLLBACK = ("access", "allowed_origins")


class Conflict(TransportError):
    """The request is sound, but not in the present state of things."""

    reason, http_status, rpc_status = "CONFLICT", 409, "ABORTED"


@dataclass(frozen=True)
class _Change:
    columns: Struct
    # A config that is new, and has yet to be sealed.
    config: RuntimeConfig | None = None


def create(actor: Actor, tenant: Tenant, slug: str, fields: Mapping[str, Any]) -> Agent:
    actor.require(tenant, Role.DEVELOPER)
    check_slug(slug)
    if tenant.agents.existing().count() >= MAX_AGENTS:
        raise Conflict(f"A tenant may have at most {MAX_AGENTS} agents.")
    agent = Agent(tenant=tenant, slug=slug)
    change = _prepared(agent, fields)
    with transaction.atomic():
        try:
            agent.save()
        except IntegrityError:
            raise InvalidParams("slug", "This tenant already has an agent with this slug.") from None
        _revise(actor, agent, change, "agent.create")
    return agent


def update(actor: Actor, agent: Agent, fields: Mapping[str, Any]) -> Agent:
    """Each field given replaces that setting whole. If nothing differs, no revision is made."""
    actor.require(agent.tenant, Role.DEVELOPER)
    return _apply(actor, agent, _prepared(agent, fields), "agent.update")


def deploy(actor: Actor, tenant: Tenant, slug: str, fields: Mapping[str, Any]) -> Agent:
    """Create the agent, or update it if it exists."""
    actor.require(tenant, Role.DEVELOPER)
    check_slug(slug)
    agent = tenant.agents.select_related("revision").filter(slug=slug).first()
    return update(actor, agent, fields) if agent else create(actor, tenant, slug, fields)


def rollback(actor: Actor, agent: Agent, number: int) -> Agent:
    """Make a new revision that is like an old one."""
    actor.require(agent.tenant, Role.DEVELOPER)
    old = agent.revisions.get(number=number)
    columns = {name: getattr(old, name) for name in _COLUMNS if name not in _KEPT_BY_ROLLBACK}
    return _apply(actor, agent, _Change(columns), "agent.rollback", f"Rolled back to revision {number}")


def refresh_card(actor: Actor, agent: Agent) -> Agent:
    """Ask the runtime for the agent's own card again."""
    actor.require(agent.tenant, Role.DEVELOPER)
    config = definition.config_of(definition.checked({}, agent.current), agent)
    return adopt_card(actor, agent, definition.runtime_card(agent.current.runtime, config, agent))


def adopt_card(actor: Actor, agent: Agent, card: Struct) -> Agent:
    """Take the card that the runtime gave for `agent.current`, unless the config has changed meanwhile."""
    actor.require(agent.tenant, Role.DEVELOPER)
    asked = agent.current
    with transaction.atomic():
        agent = locked(agent)
        if (agent.current.runtime, agent.current.config) == (asked.runtime, asked.config):
            _revise(actor, agent, _Change({"runtime_card": card}), "agent.refresh_card", "Its own card changed")
    return agent


def set_paused(actor: Actor, agent: Agent, paused: bool) -> Agent:
    actor.require(agent.tenant, Role.DEVELOPER)
    with transaction.atomic():
        agent = locked(agent)
        if agent.paused != paused:
            agent.paused = paused
            agent.save(update_fields=["paused"])
            audit.record(actor, agent.tenant, "agent.pause" if paused else "agent.resume", agent)
            directory.wait_for_every_process()
    return agent


def test_connection(actor: Actor, tenant: Tenant, slug: str, fields: Mapping[str, Any]) -> str:
    """Try a config without saving it. If `slug` is an agent's, the config may refer to its credentials."""
    actor.require(tenant, Role.DEVELOPER)
    if slug != "":
        check_slug(slug)
    agent = tenant.agents.filter(slug=slug).first() or Agent(tenant=tenant, slug=slug)
    wanted = definition.checked(fields, agent.revision)
    return definition.try_connection(wanted.runtime, definition.config_of(wanted, agent), agent)


def previous(revision: Revision) -> Revision | None:
    """The one before it may have been deleted to make room."""
    return Revision.objects.filter(agent=revision.agent_id, number__lt=revision.number).order_by("number").last()


def diff(before: Revision | None, after: Revision) -> str:
    """A unified diff of two revisions' settings."""

    def lines(revision: Revision | None) -> list[str]:
        shown = {**definition.of(revision), "runtimeCard": revision.runtime_card} if revision else None
        return json.dumps(shown, indent=2, ensure_ascii=False).split("\n") if shown else []

    return "\n".join(difflib.unified_diff(lines(before), lines(after), str(before or ""), str(after), lineterm=""))


def check_slug(slug: Any) -> None:
    if not isinstance(slug, str) or not 0 < len(slug) <= 63:
        raise InvalidParams("slug", "Give the agent a slug of at most 63 characters.")
    try:
        validate_slug(slug)
    except ValidationError as error:
        raise InvalidParams("slug", error.messages[0]) from None


def _prepared(agent: Agent, fields: Mapping[str, Any]) -> _Change:
    """Only what `fields` changes, so that two people who edit different settings at once both succeed."""
    current = agent.revision
    wanted = definition.checked(fields, current)
    columns = {
        name: value for name, value in wanted.columns().items() if not current or value != getattr(current, name)
    }
    if not columns.keys() & {"runtime", "config"}:
        return _Change(columns)
    config = definition.config_of(wanted, agent)
    card = definition.runtime_card(wanted.runtime, config, agent)
    return _Change({**columns, "runtime": wanted.runtime, "runtime_card": card}, config)


def locked(agent: Agent) -> Agent:
    # NO KEY leaves new tasks free to refer to the row meanwhile.
    return Agent.objects.existing().select_for_update(no_key=True).get(pk=agent.pk)


def _apply(actor: Actor, agent: Agent, change: _Change, action: str, note: str = "") -> Agent:
    with transaction.atomic():
        agent = locked(agent)
        if agent.closing_at:
            raise Conflict("This agent is being deleted.")
        _revise(actor, agent, change, action, note)
    return agent


def _revise(actor: Actor, agent: Agent, change: _Change, action: str, note: str = "") -> None:
    current = agent.revision
    before = {name: getattr(current, name) for name in _COLUMNS} if current else {}
    after = {**before, **change.columns}
    replaced, stored = False, 0
    if change.config is not None:
        previous = before["config"] if before.get("runtime") == after["runtime"] else None
        after["config"], replaced = credentials.seal(agent, change.config, previous)
        stored = credentials.size(change.config)
    if replaced or after != before:
        agent.revision = agent.revisions.create(
            number=current.number + 1 if current else 1,
            author=actor.name[:300],
            note="Replaced a credential" if replaced else note,
            **after,
        )
        agent.name, agent.max_running = agent.current.profile["name"], agent.current.max_running
        changed = [name for name in before if after[name] != before[name] or (replaced and name == "config")]
        detail = {"revision": agent.current.number, "changed": changed}
        weight = audit.ROW_BYTES + len(json.dumps(after, ensure_ascii=False)) + stored
        audit.record(actor, agent.tenant, action, agent, detail, weight=weight)
        if current and actor is not SCHEDULE:
            directory.wait_for_every_process()
    if "runtime_card" in change.columns:
        seconds = getattr(runtimes.named(after["runtime"]), "CARD_SECONDS", None)
        agent.card_due_at, agent.card_problem = seconds and timezone.now() + timedelta(seconds=seconds), ""
    agent.save(update_fields=["revision", "name", "max_running", "card_due_at", "card_problem"])
