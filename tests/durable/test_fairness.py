from tasks.models import Task
from tests.durable.conftest import Notes, durable, reaches
from tests.harness import eventually
from tests.protocol.conftest import Bound, text_of


def held_at_a_gate(agents, count, folder):
    notes = Notes(folder / "notes")
    notes.open("two")
    return notes, [(agent, agent.start(notes.parts())["id"]) for _ in range(count) for agent in agents]


def test_limits_per_agent_and_per_tenant_hold_and_the_rest_wait_their_turn(platform, tenant, tmp_path):
    platform.sql(f"UPDATE tenants_tenant SET max_running = 5 WHERE slug = '{tenant.slug}'")
    narrow, wide = durable(tenant, "two_gates", maxRunning=2), durable(tenant, "two_gates")
    notes, tasks = held_at_a_gate([narrow, wide], 6, tmp_path)
    notes.reached("one", times=5)
    # A later task of another tenant's has come and gone, so the worker has had its chance to take more.
    assert text_of(platform.tenant().caller("tests.handlers.basic:echo").send("hi")["task"]) == "hi"
    running = Task.objects.filter(tenant__slug=tenant.slug, run_state="leased")
    assert (running.count(), running.filter(agent__slug=narrow.caller.agent.slug).count()) == (5, 2)
    notes.open("one")
    assert {text_of(reaches(agent, task_id)) for agent, task_id in tasks} == {"through"}


def test_one_tenant_cannot_fill_a_worker(launch, tmp_path):
    site = launch({"A2A_WORKER_RUNS": "8"})
    notes, _ = held_at_a_gate([durable(site.tenant(), "two_gates")], 30, tmp_path)
    eventually(lambda: len(notes.lines) == 6)
    assert text_of(Bound(site.tenant().caller("tests.handlers.basic:echo")).task("mine")) == "mine"
    assert len(notes.lines) == 6
