"""What a tenant says about an `llm` agent."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, SecretStr, field_validator

from agents.runtimes.base import RuntimeConfig
from agents.runtimes.llm import schemas


def _fits_a_header(secret: SecretStr) -> SecretStr:
    """A credential that was kept is returned as it came, since the registry knows it by its class."""
    value = secret.get_secret_value()
    trimmed = value.strip()
    if not (0 < len(trimmed) <= 8192 and trimmed.isascii() and trimmed.isprintable()):
        raise ValueError("Use 1 to 8192 printable ASCII characters")
    return secret if trimmed == value else SecretStr(trimmed)


def _ours_to_set(name: str) -> str:
    if name.lower() in ("host", "content-length", "content-type", "transfer-encoding", "connection"):
        raise ValueError(f"The platform sets {name} itself")
    return name


Credential = Annotated[SecretStr, AfterValidator(_fits_a_header)]
HeaderName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,100}$"), AfterValidator(_ours_to_set)]
Headers = Annotated[dict[HeaderName, Credential], Field(max_length=20)]
Names = Annotated[list[Annotated[str, Field(min_length=1, max_length=253)]], Field(max_length=200)]


class McpServer(RuntimeConfig):
    name: Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,23}$", description="Goes before its tools' names.")]
    url: Annotated[str, Field(max_length=2000, description="The server's Streamable HTTP endpoint.")]
    token: Annotated[Credential | None, Field(description="Sent as a bearer token.")] = None
    headers: Annotated[Headers, Field(description="Further headers, kept as credentials.")] = {}
    tools: Annotated[Names, Field(description="The tools to offer. Empty offers all.")] = []
    approval: Annotated[bool, Field(description="The caller must approve each call.")] = False
    without_approval: Annotated[Names, Field(description="Tools that need no approval even so.")] = []
    timeout_seconds: Annotated[float, Field(gt=0, le=3600, description="How long one call may take.")] = 120


class AgentTool(RuntimeConfig):
    agent: Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9_-]{0,99}$", description="One of the tenant's agents.")]
    description: Annotated[str, Field(min_length=1, max_length=2000, description="Tells the model when to use it.")]
    approval: Annotated[bool, Field(description="The caller must approve each call.")] = False


class Config(RuntimeConfig):
    provider: Annotated[Literal["openai", "anthropic"], Field(description="The API that it speaks.")] = "openai"
    base_url: Annotated[
        str, Field(max_length=2000, description="Such as https://api.openai.com/v1 or https://api.anthropic.com.")
    ]
    model: Annotated[str, Field(min_length=1, max_length=200)]
    api_key: Annotated[Credential | None, Field(description="Leave it out for a server that needs none.")] = None
    instructions: Annotated[str, Field(max_length=100_000, description="The system prompt.")] = ""
    mcp_servers: Annotated[list[McpServer], Field(max_length=20, description="Servers whose tools it may use.")] = []
    agents: Annotated[list[AgentTool], Field(max_length=50, description="Agents that it may call.")] = []
    ask_caller: Annotated[bool, Field(description="The model may ask the caller a question.")] = False
    output_schema: Annotated[
        dict[str, Any] | None, Field(description="A JSON Schema of an object. The answer is then data that fits it.")
    ] = None
    image_hosts: Annotated[Names, Field(description="Hosts from which images sent as URLs are fetched.")] = []
    memory_turns: Annotated[int, Field(ge=0, le=50, description="Earlier tasks of the context that it sees.")] = 20
    memory_characters: Annotated[int, Field(ge=0, le=4_000_000, description="How much of those it sees.")] = 60_000
    max_turns: Annotated[int, Field(ge=1, le=500, description="Model calls per task.")] = 20
    max_tokens: Annotated[int, Field(ge=1, le=10**9, description="Input and output tokens per task.")] = 500_000
    max_output_tokens: Annotated[int, Field(ge=1, le=10**6, description="Output tokens per model call.")] = 4096
    temperature: Annotated[float | None, Field(ge=0, le=2)] = None
    retries: Annotated[int, Field(ge=0, le=20, description="Further tries of a call that may yet succeed.")] = 6
    timeout_seconds: Annotated[float, Field(gt=0, le=3600, description="How long one model call may take.")] = 600
    headers: Annotated[Headers, Field(description="Further headers for the provider, kept as credentials.")] = {}

    @field_validator("mcp_servers", "agents")
    @classmethod
    def _no_twins(cls, entries: list[Any]) -> list[Any]:
        names = [entry.name if isinstance(entry, McpServer) else entry.agent for entry in entries]
        if len(set(names)) < len(names):
            raise ValueError("Two entries have the same name")
        return entries

    @field_validator("output_schema")
    @classmethod
    def _usable(cls, schema: dict[str, Any] | None) -> dict[str, Any] | None:
        if schema is not None:
            schemas.check(schema)
        return schema
