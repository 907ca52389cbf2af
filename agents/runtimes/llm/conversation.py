"""The loop: call the model, do what it asks for, and go on until it answers."""

import asyncio
import random
from itertools import count
from typing import Any

from pydantic_ai.messages import (
    InstructionPart,
    ModelMessage,
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelResponse,
    ToolReturnPart,
)
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.tools import ToolDefinition

from a2a_platform.protocol import json
from a2a_platform.sdk import Failed, Part, Rejected, Run
from agents.runtimes.base import ConfigError
from agents.runtimes.llm import mcp_servers, prompt, schemas
from agents.runtimes.llm.config import Config
from agents.runtimes.llm.provider import Provider, ProviderError
from agents.runtimes.llm.tools import Toolbox, arguments_of, returned

# Every model call writes under this id, so what stays is the last one's text.
ANSWER = "answer"
_ANSWER_TOOL = "final_answer"
_MAX_BACKOFF_SECONDS = 60
_MAX_RETRY_AFTER_SECONDS = 3600
_TEST_SECONDS = 30
_TEST_TOKENS = 16
# A call's usage is whatever the tenant's server says it is.
_MAX_TALLY = 10**8


class Assistant:
    """A revision's model and settings, which all its tasks share."""

    def __init__(self, config: Config, tenant: str) -> None:
        self.config = config
        self.tenant = tenant
        self.provider = Provider(config, tenant)

    async def handle(self, run: Run) -> None:
        await _Conversation(self, run).hold()

    async def test(self) -> str:
        findings = [f"{self.config.model} answered."]
        field = "baseUrl"
        try:
            async with asyncio.timeout(_TEST_SECONDS):
                greeting: list[ModelMessage] = [ModelRequest.user_text_prompt("Say OK.")]
                await self.provider.complete(greeting, ModelRequestParameters(), _TEST_TOKENS)
                for index, server in enumerate(self.config.mcp_servers):
                    field = f"mcpServers[{index}].url"
                    names = [tool["name"] for tool in await mcp_servers.list_tools(server, self.tenant)]
                    findings.append(f"{server.name} offers {', '.join(names)[:1000] or 'no tools'}.")
        except ProviderError as error:
            raise ConfigError(error.field, error.detail) from None
        except mcp_servers.ServerError as error:
            raise ConfigError(field, str(error)) from None
        except TimeoutError:
            raise ConfigError(field, f"No answer came within {_TEST_SECONDS} seconds.") from None
        return " ".join(findings)


class _Conversation:
    def __init__(self, assistant: Assistant, run: Run) -> None:
        self._assistant = assistant
        self._config = assistant.config
        self._run = run
        self._toolbox = Toolbox(run, self._config, assistant.tenant, reserved=_ANSWER_TOOL)
        self._messages: list[ModelMessage] = []
        self._tokens_left = self._config.max_tokens

    async def hold(self) -> None:
        config = self._config
        self._messages = await prompt.opening(self._run, config, self._assistant.tenant)
        parameters = _parameters(config, await self._toolbox.open())
        for turn in count(1):
            response = await self._respond(turn, parameters)
            if config.output_schema:
                answered, misfits = await self._answer_with_data(response, config.output_schema)
            else:
                answered, misfits = not response.tool_calls, []
                if answered and not (response.text or "").strip():
                    raise Failed("The model gave no answer.")
            if answered:
                return
            # Before the tools run, since the model could not be told what they did.
            if turn == config.max_turns:
                raise Failed(f"The agent reached its limit of {config.max_turns} turns without an answer.")
            if self._tokens_left <= 0:
                raise Failed(f"The agent reached its limit of {config.max_tokens} tokens without an answer.")
            calls = [call for call in response.tool_calls if not misfits or call.tool_name != _ANSWER_TOOL]
            results = [*misfits, *await self._toolbox.use(turn, calls)]
            reminder = ModelRequest.user_text_prompt(f"Give your answer by calling {_ANSWER_TOOL}.")
            self._messages += [response, ModelRequest(results) if results else reminder]

    async def _respond(self, turn: int, parameters: ModelRequestParameters) -> ModelResponse:
        run, limit = self._run, min(self._config.max_output_tokens, self._tokens_left)
        for attempt in count():
            outcome = await run.step(f"model {turn}", self._call_model, parameters, limit)
            if "response" in outcome:
                break
            if not outcome["passing"] or attempt >= self._config.retries:
                raise Failed(outcome["reason"])
            backoff = min(2**attempt, _MAX_BACKOFF_SECONDS) * random.uniform(0.5, 1)
            await run.sleep(max(outcome["retryAfter"], 0) or backoff, name=f"retry {turn}")
        [response] = ModelMessagesTypeAdapter.validate_python(outcome["response"])
        assert isinstance(response, ModelResponse)
        used = [
            min(max(tokens, 0), _MAX_TALLY) for tokens in (response.usage.input_tokens, response.usage.output_tokens)
        ]
        self._tokens_left -= sum(used)
        await run.count_tokens(*used)
        if response.finish_reason == "length":
            raise Failed(f"The answer was cut off at the limit of {limit} output tokens.")
        if response.finish_reason == "content_filter":
            raise Rejected("The model declined to answer.")
        if response.finish_reason == "error":
            raise Failed("The model failed in mid-answer.")
        return response

    async def _call_model(self, parameters: ModelRequestParameters, limit: int) -> dict[str, Any]:
        run, streaming = self._run, False

        async def write(text: str) -> None:
            nonlocal streaming
            await run.artifact(text, id=ANSWER, name="" if streaming else ANSWER, append=streaming, last=False)
            streaming = True

        try:
            writer = None if self._config.output_schema else write
            response = await self._assistant.provider.complete(self._messages, parameters, limit, writer)
        except ProviderError as error:
            run.log.warning("The model call failed: %s", error.detail)
            passing = error.passing and error.retry_after <= _MAX_RETRY_AFTER_SECONDS
            return {"reason": error.reason, "passing": passing, "retryAfter": error.retry_after}
        if streaming and not response.tool_calls:
            await run.artifact("", id=ANSWER, append=True, last=True)
        return {"response": ModelMessagesTypeAdapter.dump_python([response], mode="json")}

    async def _answer_with_data(
        self, response: ModelResponse, schema: dict[str, Any]
    ) -> tuple[bool, list[ToolReturnPart]]:
        """Whether the model answered, or else what to tell it about its attempts."""
        attempts = [call for call in response.tool_calls if call.tool_name == _ANSWER_TOOL]
        if len(attempts) < len(response.tool_calls):
            return False, [returned(call, "Answer once the other calls have returned.", "failed") for call in attempts]
        problems = []
        # Not every server makes its model call a tool, and JSON that fits is as good in text.
        for value in map(arguments_of, attempts) if attempts else [_json_in(response.text or "")]:
            problems.append(await asyncio.to_thread(schemas.misfit, value, schema))
            if not problems[-1]:
                await self._run.artifact(Part(data=value, media_type="application/json"), id=ANSWER, name=ANSWER)
                return True, []
        return False, [
            returned(call, f"That does not fit the schema. {problem}", "failed")
            for call, problem in zip(attempts, problems, strict=False)
        ]


def _parameters(config: Config, tools: list[ToolDefinition]) -> ModelRequestParameters:
    instructions = [InstructionPart(content=config.instructions)] if config.instructions else []
    parameters = ModelRequestParameters(function_tools=tools, instruction_parts=instructions)
    if config.output_schema:
        answer = ToolDefinition(
            name=_ANSWER_TOOL,
            description="Give the final answer, which ends the conversation.",
            parameters_json_schema=config.output_schema,
            kind="output",
            strict=False,
        )
        parameters.output_mode, parameters.output_tools, parameters.allow_text_output = "tool", [answer], False
    return parameters


def _json_in(text: str) -> Any:
    try:
        return json.parse(text.strip().removeprefix("```json").strip("`"))
    except ValueError:
        return None
