import secrets
from types import SimpleNamespace

import pytest

from tests.adapters import servers


@pytest.fixture(scope="package")
def outside():
    provider, shop = servers.ScriptedProvider(), servers.Shop()
    with servers.serving(provider.app) as provider_url, servers.serving(shop.app) as shop_url:
        yield SimpleNamespace(provider=provider, provider_url=provider_url, shop=shop, shop_url=f"{shop_url}/mcp")


@pytest.fixture
def model(outside):
    """A fresh script, with `.config` for an agent that uses it."""
    name = secrets.token_hex(4)
    script = outside.provider.scripts[name]
    script.config = {"baseUrl": f"{outside.provider_url}/{name}/v1", "model": "scripted", "apiKey": "tenant-key"}
    return script


@pytest.fixture
def shop(outside):
    shop = outside.shop
    shop.calls.clear()
    shop.open.set()
    shop.config = {"name": "shop", "url": outside.shop_url, "token": "shop-token"}
    yield shop
    shop.open.set()
