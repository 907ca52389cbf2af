"""Faults that the public compatibility kit has found."""

from email.utils import parsedate_to_datetime

import pytest
from a2a.types import AgentCard
from google.protobuf.json_format import ParseDict

pytestmark = pytest.mark.once


@pytest.fixture
def caller(tenant):
    return tenant.caller("tests.handlers.interop:concierge", extendedCard={"description": "More."})


def test_the_extended_card_has_only_1_0_fields_for_a_1_0_caller(caller):
    for card in (caller.call("GetExtendedAgentCard"), caller.http.get(f"{caller.url}/extendedAgentCard").json()):
        assert ParseDict(card, AgentCard(), ignore_unknown_fields=False).description == "More."


def test_the_card_says_when_it_was_modified(caller):
    headers = caller.http.get(f"{caller.url}/.well-known/agent-card.json").headers
    assert parsedate_to_datetime(headers["Last-Modified"]).tzname() == "UTC"
