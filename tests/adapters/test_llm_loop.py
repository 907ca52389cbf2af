"""The llm runtime's handler in memory, against a scripted provider and a real MCP server."""

import base64
import json

import pytest
from django.test import override_settings
from pydantic import ValidationError
from starlette.responses import RedirectResponse, Response

from a2a_platform.sdk import Part, TaskState
from a2a_platform.sdk.testing import MemoryHost, Scenario, run_agent
from agents.runtimes import ConfigError, Place, llm
from agents.runtimes.llm import schemas
from tests.adapters import servers
from tests.adapters.servers import Say, call, error, say

pytestmark = pytest.mark.once

PLACE = Place(1, "acme", "helper")
CITY = {"type": "object", "properties": {"city": {"type": "string", "pattern": "^[A-Z]"}}, "required": ["city"]}


@pytest.fixture(params=["openai", "anthropic"])
def either(request, model):
    model.config["provider"] = request.param
    return model


async def handler_of(model, **settings):
    return (await llm.program(llm.Config.model_validate(model.config | settings), PLACE)).handler


async def ask(model, content="Hi", answers=(), agents=None, /, **settings):
    return await run_agent(await handler_of(model, **settings), content, answers=answers, agents=agents or {})


def failure(result):
    assert result.state == TaskState.FAILED
    return result.message.text


async def test_the_tool_loop(either, shop):
    either.plan(
        say("Let me look.", calls=[("shop_price", {"item": "tea"}), ("shop_price", {"item": "unicorn"})]),
        say("Tea ", "is 3."),
    )
    result = await ask(either, instructions="Be brief.", mcpServers=[shop.config])
    assert (result.state, result.text, result.statuses) == (TaskState.COMPLETED, "Tea is 3.", ["Using shop_price"])
    sent = json.dumps(either.requests[1])
    assert all(text in sent for text in ("Be brief.", "What an item costs.", "tea costs 3", "No such item."))


async def test_a_crash_after_any_entry_repeats_no_call(model, shop):
    handler = await handler_of(model, mcpServers=[shop.config | {"approval": True}])
    entries, crash_at = 1, 0
    while crash_at <= entries:
        shop.calls.clear()
        model.requests.clear()
        model.plan(call("shop_buy", item="tea"), say("Done."))
        host = MemoryHost(Scenario(answers=["yes"]), crash_at)
        result = await host.run(handler, "Buy tea")
        assert (result.text, len(model.requests)) == ("Done.", 2)
        assert shop.calls == ([] if "may or may not" in model.last else ["buy tea"])
        entries, crash_at = max(entries, host.recorded), crash_at + 1


@pytest.mark.parametrize(
    ("answer", "approved"),
    [("Yes.", True), ({"approved": True}, True), ("yes, but not tea", False), ({"approved": "no"}, False)],
)
async def test_approval(model, shop, answer, approved):
    model.plan(Say(calls=[("shop_price", {"item": "tea"}), ("shop_buy", {"item": "tea"})]), say("OK"))
    server = shop.config | {"approval": True, "withoutApproval": ["price"]}
    result = await ask(model, "Buy tea", [answer], mcpServers=[server])
    assert result.questions == ['May I use shop_buy with {"item":"tea"}? Answer yes or no.']
    assert ("buy tea" in shop.calls, "did not allow" in model.last) == (approved, not approved)


async def test_calls_that_cannot_be_made_go_back_to_the_model(model, shop):
    model.plan(Say(calls=[("shop_buy", {"item": "tea"}), ("shop_price", "[1")]), say("Sorry."))
    result = await ask(model, mcpServers=[shop.config | {"tools": ["price"]}])
    told = [message["content"] for message in model.requests[1]["messages"][-2:]]
    assert (result.text, shop.calls) == ("Sorry.", [])
    assert "no such tool" in told[0]
    assert "must be a JSON object" in told[1]


async def test_a_tool_that_times_out_is_not_called_again(model, shop):
    shop.open.clear()
    model.plan(call("shop_buy", item="tea"), say("Unsure."))
    await ask(model, mcpServers=[shop.config | {"timeoutSeconds": 1}])
    assert shop.calls == ["buy tea"]
    assert "may or may not have taken effect" in model.last


async def test_questions_and_other_agents(either):
    async def weather(run):
        return f"Sunny in {run.message.text}"

    either.plan(call("ask_caller", question="Where?"), call("agent_weather", message="Oslo"), say("Sunny."))
    others = [{"agent": "weather", "description": "Forecasts."}]
    result = await ask(either, "Weather?", ["In Oslo"], {"weather": weather}, askCaller=True, agents=others)
    assert (result.questions, result.text) == (["Where?"], "Sunny.")
    assert "In Oslo" in json.dumps(either.requests[1])
    assert "Sunny in Oslo" in either.last


async def test_json_is_asked_for_until_it_fits(either):
    either.plan(say("Oslo"), call("final_answer", city="oslo"), call("final_answer", city="Oslo"))
    result = await ask(either, outputSchema=CITY)
    assert [artifact.data for artifact in result.artifacts] == [{"city": "Oslo"}]
    assert "$.city" in either.last


async def test_json_that_fits_is_taken_from_text(model):
    model.plan(say('```json\n{"city": "Oslo"}\n```'))
    assert (await ask(model, outputSchema=CITY)).artifacts[0].data == {"city": "Oslo"}


async def test_images_files_and_data(either):
    either.plan(say("A cat."))
    note = Part(raw="café".encode("utf-8-sig"), filename="note.txt")
    await ask(either, [Part(raw=b"picture", media_type="image/png"), note, Part(data={"n": 1})])
    assert all(text in either.last for text in (base64.b64encode(b"picture").decode(), ":\\ncafé", '{\\"n\\":1}'))


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
async def test_text_in_another_encoding_is_refused(model, encoding):
    result = await ask(model, Part(raw="café".encode(encoding), filename="note.txt"))
    assert result.state == TaskState.REJECTED
    assert "note.txt is neither UTF-8" in result.text


async def test_an_image_is_fetched_only_from_a_host_that_the_tenant_named(model, outside):
    image = Part(url=f"{outside.provider_url}/cat.png")
    assert (await ask(model, image)).state == TaskState.REJECTED
    model.plan(say("A cat."))
    await ask(model, image, imageHosts=["127.0.0.1"])
    assert f"data:image/png;base64,{base64.b64encode(b'cat').decode()}" in model.last


async def test_a_character_that_is_split_between_chunks_is_joined(either):
    either.plan(say("a\ud83d", "\ude00", " \ude00 \0 \ud83d"))
    result = await ask(either)
    assert (result.state, result.text) == (TaskState.COMPLETED, "a😀 \ufffd \0 \ufffd")


async def test_half_a_character_in_a_tool_call_or_an_error_is_replaced(either):
    either.plan(Say(calls=[("ask_caller", '{"question": "\ud83d?"}')]), Response(rb'"\ud83d"', 400))
    result = await ask(either, "Hi", ["Yes"], askCaller=True)
    assert result.questions == ["\ufffd?"]
    assert "\ufffd" in result.logs[0]


async def test_a_rate_limit_is_waited_out_as_the_provider_asks(either):
    either.plan(error(429, "rate_limit_error", retry_after="90"), say("Hello"))
    result = await ask(either)
    assert (result.text, result.elapsed) == ("Hello", 90)


async def test_a_reply_that_breaks_off_is_replaced(either):
    either.plan(error(529, "overloaded_error"), say("Hel", breaks_off=True), say("Hello"))
    assert (await ask(either)).text == "Hello"


@pytest.mark.parametrize(
    ("reply", "requests"),
    [(error(500), 3), (error(500, x_should_retry="false"), 1), (error(429, "insufficient_quota"), 1), (error(400), 1)],
)
async def test_only_what_may_pass_is_retried(model, reply, requests):
    model.plan(*[reply] * 5)
    assert failure(await ask(model, retries=2))
    assert len(model.requests) == requests


async def test_the_providers_words_are_for_the_tenant_and_never_hold_the_key(either):
    either.plan(error(401, "authentication_error", "Wrong key: tenant-key"))
    result = await ask(either)
    assert failure(result) == "The model could not be reached."
    assert "Wrong key: [credential]" in result.logs[0]


async def test_limits(either, shop):
    either.plan(*[call("shop_price", item="tea")] * 4, say("Once upon", too_long=True))
    assert "limit of 2 turns" in failure(await ask(either, mcpServers=[shop.config], maxTurns=2))
    assert "limit of 20 tokens" in failure(await ask(either, mcpServers=[shop.config], maxTokens=20))
    assert "cut off" in failure(await ask(either))
    assert [request["max_tokens"] for request in either.requests] == [4096, 4096, 20, 5, 4096]
    assert len(shop.calls) == 2


@pytest.mark.parametrize("key", ["tenant-key", None])
async def test_nothing_of_the_operators_environment_is_sent(either, monkeypatch, outside, key):
    for name in ("API_KEY", "ADMIN_KEY", "AUTH_TOKEN", "ORG_ID", "PROJECT_ID", "CUSTOM_HEADERS", "BASE_URL"):
        values = {"CUSTOM_HEADERS": "Authorization: operator\nX-Own: operator", "BASE_URL": outside.provider_url}
        for provider in ("OPENAI", "ANTHROPIC"):
            monkeypatch.setenv(f"{provider}_{name}", values.get(name, "operator"))
    either.plan(say("Hello"))
    assert (await ask(either, apiKey=key, headers={"X-Team": "blue"})).text == "Hello"
    [headers] = either.headers
    assert "operator" not in json.dumps(headers)
    assert headers["x-team"] == "blue"
    sent = {name: headers[name] for name in headers.keys() & {"authorization", "x-api-key"}}
    own = {"x-api-key": key} if either.config["provider"] == "anthropic" else {"authorization": f"Bearer {key}"}
    assert sent == (own if key else {})


async def test_a_query_in_the_base_url_is_kept(either):
    either.plan(say("Hello"))
    assert (await ask(either, baseUrl=either.config["baseUrl"] + "?api-version=1")).text == "Hello"
    assert "api-version=1" in either.query


async def test_a_redirect_takes_no_credential_elsewhere(model, outside):
    elsewhere = RedirectResponse(model.config["baseUrl"] + "/chat/completions")
    with servers.serving(elsewhere) as url:
        assert failure(await ask(model, baseUrl=url, retries=0))
        assert failure(await ask(model, mcpServers=[{"name": "moved", "url": url, "token": "t"}], retries=0))
    assert model.requests == []


async def test_the_guard_applies_to_the_provider_and_to_mcp(model, shop, settings_without_allowances):
    for settings in ({}, {"mcpServers": [shop.config]}):
        result = await ask(model, **settings)
        assert failure(result)
        assert "A2A_OUTBOUND_ALLOW" in result.logs[-1]
    assert model.requests == []
    with pytest.raises(ConfigError, match="A2A_OUTBOUND_ALLOW"):
        await llm.card(llm.Config.model_validate(model.config), PLACE)


@pytest.fixture
def settings_without_allowances():

    with override_settings(A2A_OUTBOUND_ALLOW=[]):
        yield


async def test_a_missing_extra_is_named_at_registration(model, monkeypatch):
    monkeypatch.setattr(llm, "find_spec", lambda name: None)
    with pytest.raises(ConfigError, match="`llm` extra"):
        await llm.card(llm.Config.model_validate(model.config), PLACE)


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"mcpServers": [{"name": "a", "url": "", "command": "sh"}]}, "Extra inputs"),
        ({"apiKey": "a\nb"}, "printable ASCII"),
        ({"headers": {"Host": "a"}}, "sets Host itself"),
        ({"outputSchema": {"type": "array"}}, "at its top"),
        ({"outputSchema": {"type": "object", "required": 1}}, "Not a JSON Schema"),
        ({"outputSchema": {"type": "object", "$ref": "other.json"}}, "no schema within"),
        ({"outputSchema": {"type": "object", "$ref": "#/type"}}, "no schema within"),
        ({"outputSchema": {"type": "object", "pattern": "(?=a)"}}, "look-around"),
    ],
)
def test_settings_that_cannot_work_are_refused(model, settings, problem):
    with pytest.raises(ValidationError, match=problem):
        llm.Config.model_validate(model.config | settings)


def test_no_schema_takes_long_to_apply(monkeypatch):
    monkeypatch.setattr(schemas, "_SECONDS", 0.1)
    assert "does not match" in schemas.misfit("a" * 100 + "!", {"pattern": "^(a+)+$"})
    doubling = {str(n): {"allOf": [{"$ref": f"#/$defs/{n + 1}"}] * 2} for n in range(40)} | {"40": {}}
    assert "too long" in schemas.misfit({}, {"$ref": "#/$defs/0", "$defs": doubling})
