"""A2A 1.0's Agent Card."""

from typing import Annotated, Self

from pydantic import Field, StrictBool, model_validator

from a2a_platform.protocol.base import Strings, Struct, WireModel
from a2a_platform.protocol.requests import Required


class OneOf(WireModel):
    @model_validator(mode="after")
    def _exactly_one(self) -> Self:
        if sum(value is not None for _, value in self) != 1:
            names = ", ".join(str(field.alias) for field in type(self).model_fields.values())
            raise ValueError(f"Exactly one of {names} is needed")
        return self


class AuthorizationCodeOAuthFlow(WireModel):
    authorization_url: Required
    token_url: Required
    refresh_url: str = ""
    scopes: dict[str, str] = {}
    pkce_required: StrictBool = False


class ClientCredentialsOAuthFlow(WireModel):
    token_url: Required
    refresh_url: str = ""
    scopes: dict[str, str] = {}


class ImplicitOAuthFlow(WireModel):
    authorization_url: str = ""
    refresh_url: str = ""
    scopes: dict[str, str] = {}


class PasswordOAuthFlow(WireModel):
    token_url: str = ""
    refresh_url: str = ""
    scopes: dict[str, str] = {}


class DeviceCodeOAuthFlow(WireModel):
    device_authorization_url: Required
    token_url: Required
    refresh_url: str = ""
    scopes: dict[str, str] = {}


class OAuthFlows(OneOf):
    authorization_code: AuthorizationCodeOAuthFlow | None = None
    client_credentials: ClientCredentialsOAuthFlow | None = None
    implicit: ImplicitOAuthFlow | None = None
    password: PasswordOAuthFlow | None = None
    device_code: DeviceCodeOAuthFlow | None = None


class APIKeySecurityScheme(WireModel):
    description: str = ""
    location: Required
    name: Required


class HTTPAuthSecurityScheme(WireModel):
    description: str = ""
    scheme: Required
    bearer_format: str = ""


class OAuth2SecurityScheme(WireModel):
    description: str = ""
    flows: OAuthFlows
    oauth2_metadata_url: str = ""


class OpenIdConnectSecurityScheme(WireModel):
    description: str = ""
    open_id_connect_url: Required


class MutualTlsSecurityScheme(WireModel):
    description: str = ""


class SecurityScheme(OneOf):
    api_key_security_scheme: APIKeySecurityScheme | None = None
    http_auth_security_scheme: HTTPAuthSecurityScheme | None = None
    oauth2_security_scheme: OAuth2SecurityScheme | None = None
    open_id_connect_security_scheme: OpenIdConnectSecurityScheme | None = None
    mtls_security_scheme: MutualTlsSecurityScheme | None = None


class StringList(WireModel):
    list: Strings = []


class SecurityRequirement(WireModel):
    schemes: dict[str, StringList] = {}


class AgentInterface(WireModel):
    url: Required
    protocol_binding: Required
    tenant: str = ""
    protocol_version: Required


class AgentProvider(WireModel):
    url: str = ""
    organization: str = ""


class AgentExtension(WireModel):
    uri: str = ""
    description: str = ""
    required: StrictBool = False
    params: Struct | None = None


class AgentCapabilities(WireModel):
    streaming: StrictBool | None = None
    push_notifications: StrictBool | None = None
    extensions: list[AgentExtension] = []
    extended_agent_card: StrictBool | None = None


class AgentSkill(WireModel):
    id: Required
    name: Required
    description: str = ""
    tags: Strings = []
    examples: Strings = []
    input_modes: Strings = []
    output_modes: Strings = []
    security_requirements: list[SecurityRequirement] = []


class AgentCardSignature(WireModel):
    protected: Required
    signature: Required
    header: Struct | None = None


class AgentCard(WireModel):
    """Any agent's card. Protobuf leaves out required fields that are empty, so only the name must be there."""

    name: Required
    description: str = ""
    supported_interfaces: Annotated[list[AgentInterface], Field(fail_fast=True)] = []
    provider: AgentProvider | None = None
    version: str = ""
    documentation_url: str | None = None
    capabilities: AgentCapabilities = AgentCapabilities()
    security_schemes: dict[str, SecurityScheme] = {}
    security_requirements: list[SecurityRequirement] = []
    default_input_modes: Strings = []
    default_output_modes: Strings = []
    skills: Annotated[list[AgentSkill], Field(fail_fast=True)] = []
    signatures: list[AgentCardSignature] = []
    icon_url: str | None = None
