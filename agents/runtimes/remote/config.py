"""What a tenant says about a remote agent."""

import re
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, model_validator

from a2a_platform.client import Client, Credentials, Patience
from a2a_platform.outbound.transport import httpx_client
from agents.profile import WebUrl
from agents.runtimes.base import RuntimeConfig

# The client writes these itself.
_RESERVED_HEADERS = {"host", "content-length", "content-type", "transfer-encoding", "connection", "a2a-version"}


def _without_password(url: str) -> str:
    if re.match(r"[^/]*//[^/?#]*@", url):
        raise ValueError("A URL is shown to others, so give credentials in their own fields")
    return url


def _fits_a_header(secret: SecretStr) -> SecretStr:
    if not re.fullmatch(r"[ -~]{1,8000}", secret.get_secret_value()):
        raise ValueError("Input should be one line of up to 8000 ASCII characters")
    return secret


def _header_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,100}", name) or name.lower() in _RESERVED_HEADERS:
        raise ValueError("Input should be the name of a header that carries a credential")
    return name


Url = Annotated[WebUrl, AfterValidator(_without_password)]
# A pasted credential often ends in a newline.
Secret = Annotated[
    SecretStr,
    BeforeValidator(lambda value: value.strip() if isinstance(value, str) else value),
    AfterValidator(_fits_a_header),
]
Seconds = Annotated[int, Field(ge=0, le=7 * 86400)]


class Config(RuntimeConfig):
    url: Annotated[Url, Field(min_length=1, description="The agent's URL, or its card's.")]
    token: Annotated[Secret | None, Field(description="Sent as a bearer token.")] = None
    api_key: Annotated[Secret | None, Field(description="Sent where the card says, or else as X-API-Key.")] = None
    client_id: Annotated[str, Field(max_length=1000, description="For OAuth client credentials.")] = ""
    client_secret: Secret | None = None
    token_url: Annotated[Url, Field(description="The OAuth token endpoint, if the card names none.")] = ""
    scope: Annotated[str, Field(max_length=2000, description="OAuth scopes, separated by spaces.")] = ""
    headers: Annotated[
        dict[Annotated[str, AfterValidator(_header_name)], Secret],
        Field(max_length=20, description="Any other headers to send."),
    ] = {}
    binding: Annotated[
        Literal["auto", "jsonrpc", "rest", "0.3"], Field(description="Which of the card's interfaces to use.")
    ] = "auto"
    endpoint_url: Annotated[Url, Field(description="Replaces the URL in the card, where that is wrong.")] = ""
    start_seconds: Annotated[Seconds, Field(description="How long to keep trying to hand a task over.")] = 30
    outage_seconds: Annotated[Seconds, Field(description="How long the agent may be down once it has a task.")] = 3600
    poll_seconds: Annotated[Seconds, Field(ge=1, description="The longest time between two polls.")] = 60

    @model_validator(mode="after")
    def _credentials_agree(self) -> Self:
        if bool(self.client_id) != bool(self.client_secret):
            raise ValueError("Give both clientId and clientSecret, or neither")
        if self.client_id and self.token:
            raise ValueError("Give either a token or OAuth client credentials")
        return self

    @property
    def credential_field(self) -> str:
        given = {"clientSecret": self.client_secret, "apiKey": self.api_key, "headers": self.headers}
        return next((name for name, value in given.items() if value), "token")

    @property
    def patience(self) -> Patience:
        return Patience(self.start_seconds, self.outage_seconds, self.poll_seconds)

    def client(self, tenant_slug: str) -> Client:
        credentials = Credentials(
            token=_revealed(self.token),
            api_key=_revealed(self.api_key),
            client_id=self.client_id,
            client_secret=_revealed(self.client_secret),
            token_url=self.token_url,
            scope=self.scope,
            headers={name: _revealed(value) for name, value in self.headers.items()},
        )
        # Every caller's tasks share the client, so it must keep no session.
        http = httpx_client(tenant_slug, cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])), max_redirects=5)
        binding = "" if self.binding == "auto" else self.binding
        return Client(http, self.url, credentials, binding=binding, endpoint=self.endpoint_url)


def _revealed(secret: SecretStr | None) -> str:
    return secret.get_secret_value() if secret else ""
