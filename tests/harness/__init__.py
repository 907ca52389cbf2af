"""Real installations, on throwaway servers, and clients for them. Usable without pytest."""

from tests.harness.clients import Caller, RpcError, Tenant
from tests.harness.installation import Installation
from tests.harness.processes import ROOT, eventually, free_port
from tests.harness.servers import Postgres, Redis

__all__ = ["ROOT", "Caller", "Installation", "Postgres", "Redis", "RpcError", "Tenant", "eventually", "free_port"]
