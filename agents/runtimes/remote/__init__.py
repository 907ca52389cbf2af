"""An A2A agent that runs somewhere else, served as one of the tenant's own."""

from functools import partial

from a2a_platform.client import AgentError, Client, ClientError, Denied
from a2a_platform.client.client import CARD_SECONDS
from a2a_platform.protocol.base import Struct
from a2a_platform.protocol.ids import new_id
from agents.runtimes.base import ConfigError, InProcess, Place, Program
from agents.runtimes.remote.config import Config
from agents.runtimes.remote.relay import relay

__all__ = ["CARD_SECONDS", "Config", "card", "program", "test"]

_BINDING_NAMES = {"jsonrpc": "A2A 1.0 over JSON-RPC", "rest": "A2A 1.0 over REST", "0.3": "A2A 0.3 over JSON-RPC"}


async def card(config: Config, place: Place) -> Struct:
    return (await _connected(config, place)).card.to_wire()


async def program(config: Config, place: Place) -> Program:
    return InProcess(partial(relay, config=config, client=config.client(place.tenant_slug)), config)


async def test(config: Config, place: Place) -> str:
    """Asks for a task that cannot exist, which tries the endpoint and the credentials and starts no work."""
    client = await _connected(config, place)
    try:
        await client.call("GetTask", {"id": new_id()})
    except AgentError:
        pass
    except Denied as error:
        raise ConfigError(config.credential_field, f"The agent refused access: {error}") from None
    except ClientError as error:
        problem = f"The card was read, but its endpoint at {client.endpoint.host} failed: {error}"
        raise ConfigError("endpointUrl", problem) from None
    updates = "It streams." if client.card.capabilities.streaming else "It does not stream, so its tasks are polled."
    return f"{client.card.name} answers, in {_BINDING_NAMES[client.binding]}. {updates}"


async def _connected(config: Config, place: Place) -> Client:
    client = config.client(place.tenant_slug)
    try:
        await client.connect()
    except ClientError as error:
        raise ConfigError(config.credential_field if isinstance(error, Denied) else "url", str(error)) from None
    return client
