"""A Pydantic AI agent whose model calls and tool calls are steps. Register it as `examples.pydantic_ai_agent:dice`."""

import random
from typing import Any

from pydantic_ai import Agent, RunContext
from pydantic_ai.capabilities import AbstractCapability

from a2a_platform.sdk import Run, agent


class Journalled(AbstractCapability[Run]):
    async def wrap_model_request(self, ctx: RunContext[Run], *, request_context: Any, handler: Any) -> Any:
        return await ctx.deps.step(f"model {ctx.run_step}", handler, request_context)

    async def wrap_tool_execute(
        self, ctx: RunContext[Run], *, call: Any, tool_def: Any, args: Any, handler: Any
    ) -> Any:
        return await ctx.deps.step(f"tool {ctx.run_step} {call.tool_call_id}", handler, args)


player = Agent(
    "anthropic:claude-haiku-4-5",
    instructions="Roll the die, and say whether the caller guessed the number.",
    deps_type=Run,
    capabilities=[Journalled()],
    defer_model_check=True,
)


@player.tool_plain
def roll_die() -> int:
    return random.randint(1, 6)


@agent(description="Guess the roll of a die.")
async def dice(run: Run) -> str:
    return (await player.run(run.message.text, deps=run)).output
