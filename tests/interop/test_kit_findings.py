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


def test_a_body_of_another_media_type_is_http_s_error_on_rest(caller):
    text = {"content": "{}", "headers": {"Content-Type": "text/plain"}}
    assert caller.http.post(f"{caller.url}/message:send", **text).status_code == 415
    assert caller.http.post(caller.url, **text).json()["error"]["code"] == -32005
