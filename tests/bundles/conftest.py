import uuid
from dataclasses import replace

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from a2a_platform.protocol.types import Artifact, Role
from a2a_platform.sdk.content import to_message
from a2a_platform.sdk.host import Invocation
from a2a_platform.sdk.testing import MemoryHost, Scenario
from agents.bundles.pool import Pool
from agents.bundles.resident import Bundle
from tests.bundles.tools import Server, zipped
from tests.harness.processes import program


@pytest.fixture(scope="package", autouse=True)
def bubblewrap():
    program("bwrap")


@pytest.fixture
def server():
    with Server() as running:
        yield running


class Sandboxes:
    """A worker's pool of real sandboxes, with tasks that live in memory."""

    def __init__(self):
        self.pool = Pool()
        self.secrets = {"go": ""}

    def bundle(self, source, tenant="acme", allowed_hosts=("*",)):
        built = ContentFile(zipped({"code/agent.py": source}))
        return Bundle(tenant, default_storage.save(f"bundles/0/{uuid.uuid4().hex}.zip", built), allowed_hosts)

    def host(self):
        return MemoryHost(Scenario(secrets=self.secrets))

    async def run(self, bundle, text, host=None):
        host = host or self.host()
        await self.pool.execute(bundle, Invocation(str(uuid.uuid4()), "context", to_message(text, Role.USER)), host)
        artifacts = [Artifact.model_validate(artifact) for artifact in host._artifacts.values()]
        return replace(host.result, artifacts=artifacts)


@pytest.fixture
async def sandboxes():
    yield (made := Sandboxes())
    await made.pool.close()
