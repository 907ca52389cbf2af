"""Whether a sandbox can start on this worker."""

from agents.bundles.sandbox import process, proxy
from agents.bundles.sandbox.command import Job, Unavailable
from agents.bundles.sandbox.limits import Limits


async def obstacle() -> str:
    """Starts one with no bundle in it, and stops it at once. Empty if that works."""
    try:
        async with process.running(Job("serve", Limits.of_agent(), {}), proxy.allowlist("", ())):
            return ""
    except Unavailable as error:
        return str(error)
