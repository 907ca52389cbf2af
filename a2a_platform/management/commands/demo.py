import json
import os
import shlex
from typing import Any

from django.conf import settings
from django.core.management import CommandError

from a2a_platform.management.commands import up
from a2a_platform.operations import data_folder
from a2a_platform.tenants import clients, signin, tenancy, tokens
from a2a_platform.tenants.actors import COMMAND_LINE
from a2a_platform.tenants.models import Credential, Tenant
from agents import registry

_TENANT = "demo"
_AGENTS = {"summarizer": "examples.summarize:summarize", "bill-splitter": "examples.split_bill:split_bill"}
_TEXT = (
    "Bees visit flowers for nectar. As bees move between flowers they carry pollen. The weather was mild. "
    "Pollen lets flowers set fruit. Lunch was at noon. Nobody took notes."
)
_WELCOME = """
Stream an answer from one of the two example agents:

  {curl}

The other, at …/{other}, asks a question: send it "Dinner came to 84.50".

Open the console (the link works once; `a2a-platform signin` makes another):

  {link}

Ctrl-C stops the platform.
"""


class Command(up.Command):
    help = "`up`, with a demo tenant and the repository's two example agents."

    def handle(self, **options: Any) -> None:
        modules = [handler.partition(":")[0] for handler in _AGENTS.values()]
        if not all(os.path.exists(f"{module.replace('.', '/')}.py") for module in modules):
            raise CommandError("The example agents are in the repository. Run this at the root of a clone.")
        # For this process, which registers them, and for its children, which run them.
        settings.A2A_AGENT_MODULES += [f"{module}@{_TENANT}" for module in modules]
        os.environ["A2A_AGENT_MODULES"] = ",".join(settings.A2A_AGENT_MODULES)
        super().handle(**options)

    def greeting(self) -> str:
        tenant = Tenant.objects.filter(slug=_TENANT).first() or tenancy.create_tenant(COMMAND_LINE, _TENANT)[0]
        for slug, handler in _AGENTS.items():
            if not tenant.agents.filter(slug=slug).exists():
                registry.create(COMMAND_LINE, tenant, slug, {"runtime": "installed", "config": {"handler": handler}})
        streaming, other = _AGENTS
        curl = _curl(f"{settings.A2A_PUBLIC_URL}/a2a/{_TENANT}/{streaming}", _api_key(tenant))
        return super().greeting() + _WELCOME.format(curl=curl, other=other, link=signin.signin_link(COMMAND_LINE))


def _api_key(tenant: Tenant) -> str:
    """The database has only its hash. The data folder keeps the key, so that yesterday's command line still works."""
    key = data_folder.read("demo-api-key")
    known = Credential.objects.filter(digest=tokens.digest(key), expires_at=None, client__tenant=tenant).first()
    if known:
        clients.update_client(COMMAND_LINE, known.client, agents=[*known.client.agents, *_AGENTS])
        return key
    key = str(clients.create_client(COMMAND_LINE, tenant, name="curl", agents=list(_AGENTS))[1].api_key)
    data_folder.write("demo-api-key", key)
    return key


def _curl(url: str, key: str) -> str:
    # A messageId that was used before would be answered with the earlier task.
    message = {"messageId": "@", "role": "ROLE_USER", "parts": [{"text": _TEXT}]}
    body = shlex.quote(json.dumps({"message": message})).replace("@", "'$(date +%s)'")
    headers = ["-H", f"X-API-Key: {key}", "-H", "A2A-Version: 1.0", "-H", "Content-Type: application/json"]
    return shlex.join(["curl", "-N", f"{url}/message:stream", *headers]) + f" -d {body}"
