"""Graphs of each kind, crashed after every journal entry."""

import operator
from collections import Counter
from typing import Annotated, TypedDict

import pytest
from langchain_core.messages import AIMessage
from langgraph.channels.transcript import TranscriptChannel
from langgraph.func import entrypoint, task
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt
from pydantic import BaseModel

from a2a_platform.sdk import TaskState
from a2a_platform.sdk.adapters.langgraph import run_graph
from a2a_platform.sdk.testing import MemoryHost, Scenario, run_agent, run_with_crashes
from examples.langgraph_agent import refunds

pytestmark = pytest.mark.once


class State(TypedDict):
    seen: Annotated[list, operator.add]


def chain(state=State, **nodes):
    return StateGraph(state).add_sequence(list(nodes.items())).add_edge(START, next(iter(nodes)))


def says(word):
    return lambda _: {"seen": [word]}


def asks(*questions):
    return lambda _: {"seen": [interrupt(question) for question in questions]}


def running(builder):
    graph = builder.compile()

    async def handler(run):
        return " ".join((await run_graph(run, graph, {"seen": []}))["seen"])

    return handler


async def test_the_example_asks_for_approval():
    result = await run_with_crashes(refunds, "17", answers=["yes"])
    assert (result.questions, result.text) == (["Refund order 17?"], "Refunded.")


async def test_a_node_repeats_only_if_the_crash_came_before_its_checkpoint():
    calls = []

    def counted(name):
        async def node(_):
            calls.append(name)
            return {"seen": [name]}

        return node

    handler = running(chain(a=counted("a"), b=counted("b"), ask=asks("Go?"), c=counted("c")))
    clean = MemoryHost(Scenario(answers=["go"]))
    await clean.run(handler, "")
    assert calls == ["a", "b", "c"]
    for crash_at in range(1, clean.recorded + 1):
        calls.clear()
        result = await MemoryHost(Scenario(answers=["go"]), crash_at).run(handler, "")
        assert result.text == "a b go c"
        # These crashes come just after a commit, when no node is in flight.
        assert Counter(calls) == {"a": 1, "b": 1, "c": 1}, crash_at


async def test_two_interrupts_in_one_node():
    result = await run_with_crashes(running(chain(ask=asks("A?", "B?"))), answers=["1", "2"])
    assert (result.questions, result.text) == (["A?", "B?"], "1 2")


async def test_parallel_interrupts_each_get_their_own_answer():
    builder = StateGraph(State)
    for name in ("a", "b"):
        builder.add_node(name, lambda _, name=name: {"seen": [f"{name}={interrupt(name)}"]}).add_edge(START, name)
    result = await run_agent(running(builder), answers=["1", "2"])
    assert sorted(result.text.split()) == sorted(f"{name}={n}" for n, name in enumerate(result.questions, 1))
    assert (await run_with_crashes(running(builder), answers=["1", "2"])).text == "a=1 b=2"


async def test_an_interrupt_in_a_subgraph():
    inner = chain(ask=asks("A?"), again=asks("B?")).compile()
    result = await run_with_crashes(running(chain(inner=inner, z=says("z"))), answers=["1", "2"])
    assert (result.questions, result.text) == (["A?", "B?"], "1 2 z")


async def test_the_functional_api():
    @task
    async def double(number):
        return number * 2

    @entrypoint()
    async def flow(number):
        doubled = await double(number)
        return f"{doubled} {interrupt('Unit?')}"

    async def handler(run):
        return await run_graph(run, flow, 21)

    assert (await run_with_crashes(handler, answers=["kg"])).text == "42 kg"


class Transcript(TypedDict):
    messages: Annotated[list, TranscriptChannel]


@pytest.mark.parametrize("state", [MessagesState, Transcript])
async def test_messages_keep_their_types(state):
    def reply(_):
        return {"messages": [AIMessage("Hello")]}

    def confirm(_):
        return {"messages": [AIMessage(interrupt("Name?"))]}

    graph = chain(state, reply=reply, confirm=confirm).compile()

    async def handler(run):
        final = await run_graph(run, graph, {"messages": [("user", run.message.text)]})
        return " ".join(f"{message.type}:{message.content}" for message in final["messages"])

    assert (await run_with_crashes(handler, "Hi", answers=["Ada"])).text == "human:Hi ai:Hello ai:Ada"


class Amount(BaseModel):
    euros: int


async def test_a_response_schema_is_asked_for_until_it_fits():
    def ask(_):
        return {"seen": [str(interrupt("How much?", response_schema=Amount).euros)]}

    result = await run_agent(running(chain(ask=ask)), answers=["lots", {"euros": 5}])
    assert (len(result.questions), result.text) == (2, "5")


async def test_a_node_reports_progress_through_its_context():
    async def work(_, runtime):
        await runtime.context.status("Working")
        return {"seen": []}

    graph = chain(work=work).compile()

    async def handler(run):
        await run_graph(run, graph, {"seen": []}, context=run)

    assert (await run_agent(handler)).statuses == ["Working"]


async def test_a_static_breakpoint_is_refused():
    graph = chain(pay=says("paid")).compile(interrupt_before=["pay"])
    result = await run_agent(lambda run: run_graph(run, graph, {"seen": []}))
    assert result.state == TaskState.FAILED
    assert "Call interrupt() instead" in result.logs[-1]
