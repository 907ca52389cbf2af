"""A tenant that has one of everything."""

import secrets

from a2a_platform.tenants.models import EndUser, Membership, User
from a2a_platform.tenants.models import Tenant as TenantRow
from agents.bundles.models import Build
from tests.harness import eventually

HANDLER = "tests.handlers.agents:busybody"


class World:
    """`ids` has an id for each path segment that is followed by one. All its private text contains `mark`."""

    def __init__(self, platform, elsewhere):
        self.mark = mark = f"mark{secrets.token_hex(6)}"
        self.tenant = tenant = platform.tenant()
        self.row = row = TenantRow.objects.get(slug=tenant.slug)
        self.webhook = {"id": "hook", "url": f"{elsewhere}/{mark}"}
        self.caller = tenant.caller(HANDLER, extendedCard={"description": mark})
        agent = f"agents/{self.caller.agent.slug}"
        self.task = self.caller.send(mark, {"taskPushNotificationConfig": self.webhook}, contextId=mark)["task"]
        attempts = eventually(lambda: self._call("GET", "webhook-attempts/")["results"])
        self._call("PUT", f"{agent}/secrets/{mark}/", value=mark)
        self._call("PUT", "identity-provider/", issuer=elsewhere, audience=mark)
        self._call("POST", "signing-keys/")
        member, end_user = (User.objects.create(username=f"{mark}-{kind}") for kind in ("member", "user"))
        self.ids = {
            "tenants": tenant.slug,
            "agents": self.caller.agent.slug,
            "revisions": 1,
            "secrets": mark,
            "host-names": self._call("POST", f"{agent}/host-names/", name=f"{mark}.example.com")["id"],
            "bundles": Build.objects.create(
                tenant=row, agent_slug=self.caller.agent.slug, state="failed", log=mark, size=0
            ).pk,
            "clients": tenant.client(name=mark)["clientId"],
            "management-keys": self.key("viewer")["id"],
            "signing-keys": self._call("GET", "signing-keys/")["results"][0]["kid"],
            "members": Membership.objects.create(tenant=row, user=member, role="viewer").pk,
            "end-users": EndUser.objects.create(tenant=row, user=end_user).pk,
            "invitations": self.invite()["id"],
            "tasks": self.task["id"],
            "webhook-attempts": attempts[0]["id"],
        }

    def key(self, role):
        return self._call("POST", "management-keys/", name=self.mark, role=role)

    def invite(self):
        return self._call("POST", "invitations/", role="viewer", note=self.mark)

    def _call(self, method, path, **body):
        response = self.tenant.api.request(method, path, json=body)
        assert response.is_success, response.text
        return response.json()
