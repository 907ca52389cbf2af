"""Code that calls an agent, and runs as copied: it needs nothing installed beyond the language."""

import json
import shlex
from typing import Any, NamedTuple

from django.conf import settings

from a2a_platform.tenants.clients import Secrets
from agents import profile
from agents.models import Agent, Revision

KEY_VARIABLE = "A2A_API_KEY"

_PYTHON = """\
import json, {imports}urllib.request, uuid

message = {{
    "messageId": str(uuid.uuid4()),
    "role": "ROLE_USER",
    "parts": {parts},
}}
request = urllib.request.Request(
    "{url}",
    data=json.dumps({{"message": message}}).encode(),
    headers={{
        "A2A-Version": "1.0",
        "Content-Type": "application/json",{headers}
    }},
)
with urllib.request.urlopen(request) as response:
    print(json.dumps(json.load(response), indent=2))"""

_JAVASCRIPT = """\
const message = {{
  messageId: crypto.randomUUID(),
  role: "ROLE_USER",
  parts: {parts},
}};
fetch("{url}", {{
  method: "POST",
  headers: {{
    "A2A-Version": "1.0",
    "Content-Type": "application/json",{headers}
  }},
  body: JSON.stringify({{ message }}),
}})
  .then((response) => response.json())
  .then((answer) => console.log(JSON.stringify(answer, null, 2)));"""


class Snippet(NamedTuple):
    name: str
    code: str


def examples(agent: Agent) -> list[str]:
    return [example for skill in agent.current.profile["skills"] for example in skill.get("examples", ())]


def required_extensions(agent: Agent) -> str:
    """As the A2A-Extensions header takes them."""
    return ",".join(item["uri"] for item in profile.extensions(agent.current.profile) if item.get("required"))


def for_agent(agent: Agent, client_id: str = "", secrets: Secrets | None = None) -> list[Snippet]:
    """Without `secrets`, a private agent's snippets read the key from the environment."""
    url, parts = f"{agent.url}/message:send", [_part(agent)]
    required = required_extensions(agent)
    headers = {"A2A-Extensions": required} if required else {}
    keyed = headers | ({"X-API-Key": secrets.api_key} if secrets and secrets.api_key else {})
    from_environment = not secrets and agent.current.access == Revision.Access.PRIVATE

    def written(template: str, indent: int, variable: str) -> str:
        values = {name: json.dumps(value) for name, value in keyed.items()}
        values |= {"X-API-Key": variable} if from_environment else {}
        lines = "".join(f'\n{" " * indent}"{name}": {value},' for name, value in values.items())
        imports = "os, " if from_environment else ""
        return template.format(url=url, parts=json.dumps(parts, ensure_ascii=False), headers=lines, imports=imports)

    found = [
        Snippet("curl", _curl(url, parts, keyed, f"X-API-Key: ${KEY_VARIABLE}" if from_environment else "")),
        Snippet("Python", written(_PYTHON, 8, f'os.environ["{KEY_VARIABLE}"]')),
        Snippet("JavaScript", written(_JAVASCRIPT, 4, f"process.env.{KEY_VARIABLE}")),
    ]
    if secrets:
        token = (
            f"TOKEN=$(curl -s {settings.A2A_PUBLIC_URL}/oauth/token/ -d grant_type=client_credentials \\\n"
            f"  -u {client_id}:{secrets.client_secret} \\\n"
            """  | sed 's/.*"access_token": *"\\([^"]*\\)".*/\\1/')\n"""
        )
        found.append(Snippet("OAuth", token + _curl(url, parts, headers, "Authorization: Bearer $TOKEN")))
    return found


def _part(agent: Agent) -> dict[str, Any]:
    """One that the agent takes."""
    modes = profile.modes(agent.current.profile, "Input")
    if profile.covers(modes, "text/plain"):
        return {"text": next(iter(examples(agent)), "Hello")}
    if profile.covers(modes, "application/json"):
        return {"data": {}}
    return {"url": "https://example.com/your-file", "mediaType": min(modes).replace("image/*", "image/png")}


def _curl(url: str, parts: list[Any], headers: dict[str, str], expanded: str) -> str:
    """`expanded` is a header of ours with a shell variable in it."""
    fixed = {"A2A-Version": "1.0", "Content-Type": "application/json", **headers}
    rest = json.dumps({"role": "ROLE_USER", "parts": parts}, ensure_ascii=False)[1:]
    # A messageId that was used before would be answered with the earlier task.
    body = """'{"message": {"messageId": "'$(date +%s)-$RANDOM""" + shlex.quote(f'", {rest}}}')
    options = [f"-H {shlex.quote(f'{name}: {value}')}" for name, value in fixed.items()]
    return " \\\n  ".join([f"curl {url}", *options, *([f'-H "{expanded}"'] if expanded else []), f"-d {body}"])
