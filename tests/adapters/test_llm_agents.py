"""llm agents on a real installation."""

import base64
import json
import threading

import pytest

from tasks.models import Task
from tests.adapters.servers import call, error, say


def llm_agent(tenant, model, **settings):
    return tenant.caller(runtime="llm", config=model.config | settings)


def text_of(task):
    return "".join(part["text"] for artifact in task.get("artifacts", []) for part in artifact["parts"])


def said(request):
    return [(message["role"], message["content"]) for message in request["messages"]]


def test_tokens_reach_the_caller_while_the_model_writes(tenant, model):
    gate = threading.Event()
    model.plan(say("Hel", "lo", gate=gate))
    caller, chunks = llm_agent(tenant, model), []
    message = {"messageId": "1", "role": "ROLE_USER", "parts": [{"text": "Hi"}]}
    for event in caller.events("SendStreamingMessage", {"message": message}):
        if update := event.get("artifactUpdate"):
            chunks.append((update["artifact"]["parts"][0]["text"], update.get("lastChunk", False)))
            gate.set()
    assert chunks == [("Hel", False), ("lo", False), ("", True)]
    assert event["statusUpdate"]["status"]["state"] == "TASK_STATE_COMPLETED"


def test_an_approved_tool_another_agent_and_usage(tenant, model, shop):
    tenant.agent(slug="poet", runtime="llm", config=model.config)
    model.plan(call("shop_buy", item="tea"), call("agent_poet", message="Tea"), say("O tea!"), say("Bought."))
    others = [{"agent": "poet", "description": "Writes verse."}]
    caller = llm_agent(tenant, model, mcpServers=[shop.config | {"approval": True}], agents=others)
    task = caller.send("Buy tea")["task"]
    assert task["status"]["message"]["parts"][1] == {"data": {"tool": "shop_buy", "arguments": {"item": "tea"}}}
    assert shop.calls == []

    task = caller.send("yes", taskId=task["id"])["task"]
    assert (text_of(task), shop.calls, "O tea!" in model.last) == ("Bought.", ["buy tea"], True)
    assert Task.objects.values_list("input_tokens", "output_tokens").get(pk=task["id"]) == (30, 15)


def test_a_context_is_remembered_for_its_own_caller_only(tenant, model):
    model.plan(call("ask_caller", question="Whose?"), say("A cat."), say("Ada's."), say("No idea."))
    caller = llm_agent(tenant, model, askCaller=True, instructions="Be brief.")
    picture = base64.b64encode(b"picture").decode()
    task = caller.send([{"text": "What is it?"}, {"raw": picture, "mediaType": "image/png"}], contextId="chat")["task"]
    caller.send("Ada's", taskId=task["id"])
    caller.send("Whose was it?", contextId="chat")
    system, first, *rest = said(model.requests[-1])
    assert picture in json.dumps(first)
    assert rest == [("assistant", "Whose?"), ("user", "Ada's"), ("assistant", "A cat."), ("user", "Whose was it?")]

    tenant.caller(caller.agent).send("Whose was it?", contextId="chat")
    assert said(model.requests[-1]) == [system, ("user", "Whose was it?")]


def test_the_oldest_turns_are_forgotten_first(tenant, model):
    model.plan(say("1"), say("2"), say("3"))
    caller = llm_agent(tenant, model, memoryCharacters=10)
    for text in ("first", "second", "third"):
        caller.send(text, contextId="chat")
    assert said(model.requests[-1]) == [("user", "second"), ("assistant", "2"), ("user", "third")]


@pytest.mark.once
def test_the_connection_test(tenant, model, shop):
    def tried(**settings):
        return tenant.api.post(
            "runtimes/test/", json={"slug": "new", "runtime": "llm", "config": model.config | settings}
        )

    model.plan(say("OK"), error(401, "authentication_error", "Wrong key."), say("OK"))
    assert tried(mcpServers=[shop.config]).json() == {"detail": "scripted answered. shop offers price, buy."}
    refused = tried()
    assert (refused.status_code, "config.apiKey" in refused.text, "Wrong key." in refused.text) == (400, True, True)
    assert "config.baseUrl" in tried(baseUrl=model.config["baseUrl"] + "/wrong").text
    refused = tried(mcpServers=[shop.config | {"token": "stale"}])
    assert ("config.mcpServers[0].url" in refused.text, "HTTP 401" in refused.text) == (True, True)


@pytest.mark.once
def test_credentials_and_instructions_are_shown_nowhere(tenant, model, shop):
    caller = llm_agent(tenant, model, instructions="Hush.", headers={"X-Gate": "gate-key"}, mcpServers=[shop.config])
    shown = tenant.api.get(f"agents/{caller.agent.slug}/")
    assert not any(secret in shown.text for secret in ("tenant-key", "gate-key", "shop-token"))
    card = caller.http.get(f"{caller.url}/.well-known/agent-card.json")
    assert (card.status_code, "Hush" in card.text) == (200, False)

    edited = shown.json()["config"] | {"instructions": "Speak."}
    assert tenant.api.patch(f"agents/{caller.agent.slug}/", json={"config": edited}).status_code == 200
    model.plan(say("Hi"))
    assert text_of(caller.send("Hi")["task"]) == "Hi"
    assert (model.headers[0]["authorization"], model.headers[0]["x-gate"]) == ("Bearer tenant-key", "gate-key")
