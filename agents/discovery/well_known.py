"""What anyone may read, from any web page: cards, and the keys that sign them."""

from django.utils.http import parse_etags

from a2a_platform.db.cache import Cache
from a2a_platform.protocol import json
from a2a_platform.protocol.card_forms import CARD_PATH
from a2a_platform.protocol.errors import NotFound
from a2a_platform.tenants import keys
from a2a_platform.tenants.models import Tenant
from a2a_platform.web.consumer import HttpConsumer
from agents import cards, directory
from agents.models import agent_url

_CACHEABLE = {"Cache-Control": "public, max-age=60", "X-Content-Type-Options": "nosniff"}

tenant_ids: Cache[str, int] = Cache(
    lambda slugs: dict(Tenant.objects.filter(slug__in=slugs, deleted_at=None).values_list("slug", "pk")),
    seconds=2,
)


class Card(HttpConsumer):
    async def handle(self) -> None:
        agent = await directory.find(self.params["tenant"], self.params["agent"])
        if agent is None:
            raise NotFound("There is no such agent.")
        card = await cards.public_card(agent)
        headers = {**_CACHEABLE, "ETag": card.etag, "Last-Modified": card.modified}
        known = {etag.removeprefix("W/") for etag in parse_etags(self.headers.get("if-none-match", ""))}
        if known & {"*", card.etag.removeprefix("W/")}:
            await self.start(304, headers)
            await self.write(b"", last=True)
        else:
            await self.respond(card.body, headers=headers)


class PublicKeys(HttpConsumer):
    async def handle(self) -> None:
        tenant_id = await tenant_ids.get(self.params["tenant"])
        if tenant_id is None:
            raise NotFound("There is no such tenant.")
        await self.respond(json.dumps(await keys.jwks(tenant_id)).encode(), headers=_CACHEABLE)


class NoTenantCard(HttpConsumer):
    async def handle(self) -> None:
        example = agent_url(self.params["tenant"], "{agent}")
        raise NotFound(
            f"Cards belong to agents: {example}{CARD_PATH}. The JavaScript SDK's createFromUrl drops the last segment "
            f"of a URL unless it ends in a slash, so give it {example}/"
        )
