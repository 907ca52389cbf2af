"""A seeded state machine: whatever callers do, in whatever order, each task is what a simple model says."""

from dataclasses import dataclass, field
from itertools import count

from hypothesis import HealthCheck, settings
from hypothesis.stateful import Bundle, RuleBasedStateMachine, rule, run_state_machine_as_test
from hypothesis.strategies import booleans, integers, sampled_from

from tests.protocol.conftest import Bound, assert_whole, refused, state, text_of


@dataclass
class Model:
    id: str
    sent: list[tuple[str, str]] = field(default_factory=list)
    state: str = "INPUT_REQUIRED"


def test_the_life_cycle_follows_its_model(tenant):
    caller = tenant.caller("tests.handlers.basic:chat")
    stranger, ids = Bound(tenant.caller(caller.agent)), map(str, count())

    def agrees(task, model):
        said = [message["parts"][0]["text"] for message in task["history"] if message["role"] == "ROLE_USER"]
        assert (task["id"], state(task), said) == (model.id, model.state, [text for _, text in model.sent])
        assert text_of(task) == (" ".join(said) if model.state == "COMPLETED" else "")

    class LifeCycle(RuleBasedStateMachine):
        tasks = Bundle("tasks")

        @rule(target=tasks, rest=booleans())
        def start(self, rest):
            message_id = next(ids)
            return Model(Bound(caller, rest).task("hi", messageId=message_id)["id"], [(message_id, "hi")])

        @rule(model=tasks, text=sampled_from(["more", "more", "bye"]), rest=booleans())
        def answer(self, model, text, rest):
            if model.state != "INPUT_REQUIRED":
                with refused(-32004):
                    Bound(caller, rest).task(text, taskId=model.id)
                return
            model.sent.append((next(ids), text))
            model.state = "COMPLETED" if text == "bye" else model.state
            agrees(Bound(caller, rest).task(text, taskId=model.id, messageId=model.sent[-1][0]), model)

        @rule(model=tasks, which=integers(0, 9))
        def repeat(self, model, which):
            message_id, text = model.sent[which := which % len(model.sent)]
            agrees(Bound(caller).task(text, messageId=message_id, taskId=model.id if which else ""), model)

        @rule(model=tasks)
        def cancel(self, model):
            if model.state == "COMPLETED":
                with refused(-32002):
                    Bound(caller).call("CancelTask", id=model.id)
                return
            model.state = "CANCELED"
            agrees(Bound(caller).call("CancelTask", id=model.id), model)

        @rule(model=tasks, rest=booleans())
        def read(self, model, rest):
            agrees(task := Bound(caller, rest).get(model.id), model)
            assert_whole(Bound(caller, rest).subscribe(model.id, after=1), task)

        @rule(model=tasks, method=sampled_from(["GetTask", "CancelTask"]))
        def intrude(self, model, method):
            with refused(-32001):
                stranger.call(method, id=model.id)

    options = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
    run_state_machine_as_test(
        LifeCycle, settings=settings(max_examples=15, stateful_step_count=20, derandomize=True, **options)
    )
