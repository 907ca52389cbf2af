"""One streamed call of a model, through Pydantic AI's model layer, and what its failure means."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

import httpx2
from pydantic_ai import exceptions
from pydantic_ai.direct import model_request_stream
from pydantic_ai.messages import ModelMessage, ModelResponse, PartDeltaEvent, PartStartEvent, TextPart, TextPartDelta
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.settings import ModelSettings

from a2a_platform import outbound
from agents.runtimes.llm import http
from agents.runtimes.llm.config import Config
from agents.runtimes.llm.surrogates import Mender, mended

# The SDKs look in the environment for a key unless they are given one. The client replaces it.
_NO_KEY = "none"
_PASSING = (
    exceptions.ModelRateLimitError,
    exceptions.ModelUnavailableError,
    exceptions.ModelServerError,
    exceptions.ModelConnectionError,
    httpx2.TransportError,
    TimeoutError,
)


class ProviderError(Exception):
    """`detail` is for the tenant and `reason` for the caller. `field` is the setting that is most likely wrong."""

    def __init__(self, error: Exception, headers: dict[str, str]) -> None:
        self.detail = http.report(error, headers)
        super().__init__(self.detail)
        self.passing = _may_pass(error)
        self.retry_after: float = getattr(error, "retry_after", None) or 0
        self.field, self.reason = "baseUrl", "The model could not be reached."
        if isinstance(error, exceptions.ModelAuthenticationError | exceptions.ModelQuotaExceededError):
            self.field = "apiKey"
        elif isinstance(error, exceptions.ModelNotFoundError):
            # A 404 that is not in the provider's own form more likely comes from a wrong path.
            self.field = "model" if error.provider_error_code or error.provider_error_type else "baseUrl"
        elif isinstance(error, exceptions.ModelContextWindowExceededError):
            self.field, self.reason = "maxOutputTokens", "The conversation is too long for the model."
        elif isinstance(error, exceptions.ModelRequestRejectedError | exceptions.ContentFilterError):
            self.field, self.reason = "model", "The model refused the request."


def _may_pass(error: Exception) -> bool:
    """Both providers say to retry 408, 409, 429 and 5xx, unless `x-should-retry` differs or the credit is spent."""
    if any(isinstance(cause, outbound.Forbidden | outbound.TooLarge) for cause in http.causes(error)):
        return False
    if isinstance(error, exceptions.ModelQuotaExceededError):
        return False
    if isinstance(error, exceptions.ModelHTTPError):
        advice = (error.headers or {}).get("x-should-retry")
        return advice == "true" if advice else error.status_code in (408, 409, 429) or error.status_code >= 500
    return isinstance(error, _PASSING)


class Provider:
    """Blocks while it imports the provider's SDK."""

    def __init__(self, config: Config, tenant: str) -> None:
        self._config = config
        self._headers = http.revealed(config.headers)
        if config.api_key:
            name, scheme = ("x-api-key", "") if config.provider == "anthropic" else ("authorization", "Bearer ")
            self._headers.setdefault(name, scheme + config.api_key.get_secret_value())
        client = http.client_for(config.base_url, tenant, self._headers)
        # We retry between steps, where a long Retry-After parks the task.
        options = {"api_key": _NO_KEY, "http_client": client, "max_retries": 0, "timeout": config.timeout_seconds}
        # The SDKs would append their paths to a query, such as Azure's api-version.
        url, _, query = config.base_url.partition("?")
        options["default_query"] = dict(httpx2.QueryParams(query))
        self._model = (_anthropic if config.provider == "anthropic" else _openai)(config.model, url, options)

    async def complete(
        self,
        messages: list[ModelMessage],
        parameters: ModelRequestParameters,
        max_output_tokens: int,
        write: Callable[[str], Awaitable[None]] | None = None,
    ) -> ModelResponse:
        settings = ModelSettings(max_tokens=max_output_tokens, timeout=self._config.timeout_seconds)
        if self._config.temperature is not None:
            settings["temperature"] = self._config.temperature
        try:
            async with (
                asyncio.timeout(self._config.timeout_seconds),
                model_request_stream(
                    self._model, messages, model_settings=settings, model_request_parameters=parameters
                ) as stream,
            ):
                mender = Mender()
                async for event in stream:
                    if write and (text := mender.feed(_text_of(event))):
                        await write(text)
                if write and (text := mender.feed("", final=True)):
                    await write(text)
                response = stream.get()
            if not (response.finish_reason or (response.provider_details or {}).get("finish_reason")):
                raise exceptions.ModelConnectionError(self._config.model, "The reply broke off before its end.")
        except Exception as error:
            raise ProviderError(error, self._headers) from None
        for part in response.parts:
            vars(part).update({name: mended(value) for name, value in vars(part).items() if isinstance(value, str)})
        return response


def _text_of(event: object) -> str:
    if isinstance(event, PartDeltaEvent) and isinstance(event.delta, TextPartDelta):
        return event.delta.content_delta
    return event.part.content if isinstance(event, PartStartEvent) and isinstance(event.part, TextPart) else ""


def _openai(model: str, url: str, options: dict[str, Any]) -> Model:
    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.openai import OpenAIProvider

    client = AsyncOpenAI(base_url=url, **options)
    # The SDK imports a resource when it is first touched, which must not be on the loop.
    _ = client.chat.completions
    profile = OpenAIModelProfile(
        # Or a stream that was cut off would pass for the whole answer.
        openai_chat_streaming_requires_finish_reason=True,
        # OpenAI's newer models refuse `max_tokens`, and many other servers know nothing else.
        openai_chat_supports_max_completion_tokens=client.base_url.host.endswith((".openai.com", ".azure.com")),
    )
    return OpenAIChatModel(model, provider=OpenAIProvider(openai_client=client), profile=profile)


def _anthropic(model: str, url: str, options: dict[str, Any]) -> Model:
    from anthropic import AsyncAnthropic
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    # This SDK adds /v1 itself, unlike OpenAI's, and people write it for both.
    client = AsyncAnthropic(base_url=url.rstrip("/").removesuffix("/v1"), **options)
    _ = client.beta.messages
    return AnthropicModel(model, provider=AnthropicProvider(anthropic_client=client))
