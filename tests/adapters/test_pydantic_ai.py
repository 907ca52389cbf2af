import pytest
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from a2a_platform.sdk.testing import MemoryHost, Scenario
from examples import pydantic_ai_agent as example

pytestmark = pytest.mark.once


@pytest.mark.parametrize("crash_at", range(6))
async def test_a_crash_repeats_no_model_call_and_no_roll(crash_at, monkeypatch):
    calls = []
    monkeypatch.setattr(example.random, "randint", lambda *_: calls.append("roll") or 4)

    def model(messages, _):
        calls.append("model")
        if len(messages) == 1:
            return ModelResponse([ToolCallPart("roll_die", {})])
        return ModelResponse([TextPart(f"It was {messages[-1].parts[0].content}.")])

    host = MemoryHost(Scenario(), crash_at)
    with example.player.override(model=FunctionModel(model)):
        result = await host.run(example.dice, "4?")
    assert (result.text, calls) == ("It was 4.", ["model", "roll", "model"]), result.logs
    assert bool(host.crashed_after) == bool(crash_at)
