"""One agent on a running platform, through the management API."""

import os
import re
import time
from collections import deque
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Any

import httpx2
from django.core.management import CommandError

from a2a_platform.protocol.card_forms import CARD_PATH

_AGENT_URL = re.compile(r"(https?://[^/\s]+)/a2a/([\w-]+)/([\w-]+)/?", re.ASCII)
_CONTROLS = re.compile(r"[\0-\x08\x0b-\x1f\x7f-\x9f]")
_POLL_SECONDS = 0.2
_PATIENCE_SECONDS = 60
_LINES_PER_PAGE = 1000
# Lines are numbered when they are written and seen when they commit, which may be in another order.
_LOOKS_BACK = 5


class Unreachable(CommandError):
    """It may work in a moment."""


class Remote:
    def __init__(self, url: str, key: str = "") -> None:
        found = _AGENT_URL.fullmatch(url.strip().removesuffix(CARD_PATH))
        if not found:
            raise CommandError("Give the agent's URL, such as http://127.0.0.1:8000/a2a/TENANT/AGENT.")
        key = key or os.environ.get("A2A_MANAGEMENT_KEY", "").strip()
        if not re.fullmatch(r"[!-~]+", key):
            raise CommandError("Set A2A_MANAGEMENT_KEY to the tenant's key, which `a2a-platform createtenant` prints.")
        self._origin, tenant, self.slug = found.groups()
        self._agents = f"{self._origin}/api/v1/tenants/{tenant}/agents/"
        # A proxy cannot reach this machine's loopback, and would be shown the key.
        local = re.fullmatch(r"http://(localhost|127\.[\d.]+|\[::1\])(:\d+)?", self._origin)
        self._http = httpx2.Client(headers={"Authorization": f"Bearer {key}"}, timeout=120, trust_env=not local)

    def call(self, method: str, path: str, **options: Any) -> Any:
        """`path` is below the tenant's agents."""
        try:
            response = self._http.request(method, self._agents + path, **options)
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise Unreachable(f"Cannot reach {self._origin}: {error}") from None
        if response.status_code == 404:
            raise CommandError("There is no such tenant or agent, or this key is another tenant's.")
        try:
            answer: Any = response.json() if response.content else None
            if response.is_success:
                return answer
            problem = answer["detail"]
        except (ValueError, LookupError, TypeError):
            problem = f"{self._origin} answered {response.status_code} {response.reason_phrase}."
        raise (Unreachable if response.is_server_error else CommandError)(printable(problem))

    def deploy(self, bundle: bytes, options: dict[str, str], say: Callable[[str], None]) -> dict[str, Any]:
        """Returns the agent once the bundle is live."""
        path, zipped = f"{self.slug}/bundles/", {"Content-Type": "application/zip"}
        build = self.call("POST", path, content=bundle, params=options, headers=zipped)
        shown, queued_until = "", time.monotonic() + 5
        while build["state"] in ("queued", "building"):
            time.sleep(_POLL_SECONDS)
            build = self._read(f"{path}{build['id']}/")
            if build["state"] == "queued" and time.monotonic() > queued_until:
                say("Waiting for a worker, or for this tenant's earlier builds.\n")
                queued_until = float("inf")
            # The middle of a very long log is cut, and then the part after the cut is shown again.
            news = build["log"][len(shown) :] if build["log"].startswith(shown) else build["log"].rpartition("[...]")[2]
            say(printable(news))
            shown = build["log"]
        if build["state"] == "failed":
            raise CommandError(f"{printable(build['problem'])} Nothing was deployed.")
        agent: dict[str, Any] = self._read(f"{self.slug}/")
        return agent

    def log(self, latest: int) -> Iterator[list[str]]:
        """The latest lines, and then at each step those that are new."""
        lines = self.call("GET", f"{self.slug}/logs/", params={"limit": latest})
        marks = deque([lines[-1]["id"] if lines else 0], maxlen=_LOOKS_BACK)
        seen: set[int] = set()
        while True:
            yield [_shown(line) for line in lines if line["id"] not in seen]
            seen = {line["id"] for line in lines}
            marks.append(max(seen | {marks[-1]}))
            lines, after = [], marks[0]
            while True:
                lines += (page := self._read(f"{self.slug}/logs/", after=after, limit=_LINES_PER_PAGE))
                if len(page) < _LINES_PER_PAGE:
                    break
                after = page[-1]["id"]

    def _read(self, path: str, **params: Any) -> Any:
        """Sits out a restart of the platform."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            try:
                return self.call("GET", path, params=params)
            except Unreachable:
                if time.monotonic() > deadline:
                    raise
                time.sleep(1)


def printable(text: str) -> str:
    """A log may hold a caller's text, which must not drive the terminal."""
    return _CONTROLS.sub(lambda found: repr(found[0])[1:-1], text.replace("\r\n", "\n"))


def _shown(line: dict[str, Any]) -> str:
    at = datetime.fromisoformat(line["at"]).astimezone()
    text = printable(line["text"].rstrip()).replace("\n", "\n    ")
    return f"{at:%Y-%m-%d %H:%M:%S} {line['taskId']} {line['level']:<7} {text}"
