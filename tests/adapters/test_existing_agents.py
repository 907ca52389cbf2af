"""Existing agents on a real installation."""

import threading

import pytest
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore
from a2a.types import AgentCapabilities, AgentCard
from starlette.applications import Starlette

from tests.adapters import servers
from tests.adapters.existing import Clerk
from tests.adapters.servers import call, say
from tests.harness import Caller, eventually

MODULE = "tests.adapters.existing"


@pytest.fixture(scope="module")
def installation(launch_for_module):
    return launch_for_module(env={"A2A_AGENT_MODULES": MODULE, "A2A_LEASE_SECONDS": "3"})


@pytest.fixture(scope="module")
def owner(installation):
    return installation.tenant()


@pytest.fixture(scope="module")
def ours(owner):
    return owner.caller(f"{MODULE}:Clerk")


@pytest.fixture(scope="module")
def official():
    card = AgentCard(name="Clerk", capabilities=AgentCapabilities(streaming=True))
    handler = DefaultRequestHandler(Clerk(), InMemoryTaskStore(), card)
    with servers.serving(Starlette(routes=create_jsonrpc_routes(handler, "/"))) as url:
        yield Caller(url)


def plain(value):
    """Without what a server makes up."""
    if isinstance(value, dict):
        made_up = ("id", "taskId", "contextId", "messageId", "timestamp")
        return {name: plain(item) for name, item in value.items() if name not in made_up}
    return [plain(item) for item in value] if isinstance(value, list) else value


def conversation(caller, first, *answers):
    results = [caller.send(first)]
    for answer in answers:
        results.append(caller.send(answer, taskId=results[0]["task"]["id"]))
    return plain(results)


def notes(folder):
    return (folder / "notes").read_text().split() if (folder / "notes").exists() else []


@pytest.mark.parametrize(
    "messages",
    [
        ["stream a b c"],
        ["finish"],
        ["interview", "Ada", "36"],
        ["annotate", "yes"],
        ["end failed"],
        ["end reject"],
        ["end cancel"],
    ],
    ids=lambda messages: messages[0],
)
def test_the_same_results_as_on_the_official_server(ours, official, messages):
    assert conversation(ours, *messages) == conversation(official, *messages)


def test_the_same_message_as_on_the_official_server(ours, official):
    # A reply that takes over a second, as on a busy machine, comes within a task.
    eventually(lambda: conversation(ours, "reply Ada") == conversation(official, "reply Ada"))


@pytest.mark.parametrize("message", ["stream a b c", "annotate"])
def test_the_same_stream_as_on_the_official_server(ours, official, message):
    def updates(caller):
        # We also say WORKING when a worker takes the task.
        bare = {"statusUpdate": {"status": {"state": "TASK_STATE_WORKING"}}}
        return [event for event in plain(caller.stream(message))[1:] if event != bare]

    assert updates(ours) == updates(official)


@pytest.mark.parametrize(("verb", "before"), [("work", ["paid"]), ("wait", [])])
def test_the_same_cancel_as_on_the_official_server(ours, official, tmp_path_factory, verb, before):
    for caller in (ours, official):
        folder = tmp_path_factory.mktemp("cancel")
        task_id = (caller.start(f"work {folder}") if verb == "work" else caller.send(f"wait {folder}")["task"])["id"]
        eventually(lambda folder=folder: notes(folder) == before)
        assert caller.call("CancelTask", {"id": task_id})["status"]["state"] == "TASK_STATE_CANCELED"
        eventually(lambda folder=folder: notes(folder) == [*before, "cancelled"])


def test_authorization_out_of_band(ours, tmp_path):
    task = ours.send(f"authorize {tmp_path}")["task"]
    assert (task["status"]["state"], task["status"]["message"]["parts"]) == (
        "TASK_STATE_AUTH_REQUIRED",
        [{"text": "Sign in elsewhere"}],
    )
    (tmp_path / "open").touch()
    eventually(lambda: ours.state(task["id"]) == "TASK_STATE_COMPLETED")
    assert ours.get(task["id"])["history"][-1]["parts"] == [{"text": "Signed in"}]


def test_an_exception_fails_the_task_and_tells_the_caller_nothing(ours):
    task = ours.send("crash")["task"]
    assert task["status"]["state"] == "TASK_STATE_FAILED"
    assert "secret" not in str(task)


def test_two_callers_who_choose_one_context_id_do_not_share_an_executors_memory(ours, owner):
    def seen_by_executor(caller):
        task = caller.send("context", contextId="chat")["task"]
        assert task["contextId"] == task["status"]["message"]["contextId"] == "chat"
        return task["status"]["message"]["parts"]

    assert seen_by_executor(ours) == seen_by_executor(ours) != seen_by_executor(owner.caller(ours.agent))


def test_kill_9(installation, owner, ours, tmp_path_factory, model, shop):
    """One kill serves every case, since recovery takes seconds."""
    graph, executor = tmp_path_factory.mktemp("graph"), tmp_path_factory.mktemp("executor")
    orders = owner.caller(f"{MODULE}:orders")
    order, payment = orders.start(str(graph))["id"], ours.start(f"work {executor}")["id"]
    signing_in = ours.send(f"authorize {executor}")["task"]["id"]
    parked = ours.send("interview")["task"]["id"]
    model.plan(call("shop_buy", item="tea"), say("Bou", gate=(gate := threading.Event())), say("Bought."))
    assistant = owner.caller(runtime="llm", config=model.config | {"mcpServers": [shop.config]})
    purchase = assistant.start("Buy tea")["id"]
    eventually(lambda: notes(graph) == ["pick", "pack"] and notes(executor) == ["paid"])
    eventually(lambda: assistant.get(purchase).get("artifacts"))

    installation.workers[0].kill()
    gate.set()
    (graph / "open").touch()
    installation.start()

    eventually(lambda: orders.state(order) == "TASK_STATE_INPUT_REQUIRED", timeout=60)
    assert orders.send("yes", taskId=order)["task"]["artifacts"][0]["parts"] == [{"text": "pick pack yes ship"}]
    # Only `pack` was in flight.
    assert notes(graph) == ["pick", "pack", "pack", "ship"]

    eventually(lambda: ours.state(payment) == "TASK_STATE_FAILED")
    assert "It was not run again" in ours.get(payment)["status"]["message"]["parts"][0]["text"]
    assert notes(executor) == ["paid"]
    eventually(lambda: ours.state(signing_in) == "TASK_STATE_FAILED")
    assert ours.send("Ada", taskId=parked)["task"]["status"]["message"]["parts"] == [{"text": "Age?"}]

    eventually(lambda: assistant.state(purchase) == "TASK_STATE_COMPLETED")
    assert "".join(part["text"] for part in assistant.get(purchase)["artifacts"][0]["parts"]) == "Bought."
    assert (len(model.requests), shop.calls) == (3, ["buy tea"])
