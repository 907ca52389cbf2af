"""OAuth's client credentials grant (RFC 6749 §4.4): what to post, and how to read the answer."""

import base64
from typing import Annotated, Any
from urllib.parse import quote_plus, urlencode

from pydantic import BaseModel, Field

_USUAL_SECONDS = 300
_MAX_SECONDS = 3600


class _Issued(BaseModel):
    access_token: Annotated[str, Field(pattern=r"^[!-~]+$")]
    expires_in: Annotated[float, Field(allow_inf_nan=False)] | None = None


def request(
    client_id: str, client_secret: str, *, scope: str = "", audience: str = "", secret_in_body: bool = False
) -> tuple[dict[str, str], bytes]:
    """The headers and the body."""
    form = {"grant_type": "client_credentials", "scope": scope, "audience": audience}
    headers = {"Content-Type": "application/x-www-form-urlencoded", "Accept": "application/json"}
    if secret_in_body:
        form |= {"client_id": client_id, "client_secret": client_secret}
    else:
        # §2.3.1 form-encodes both before Basic does its own encoding.
        login = f"{quote_plus(client_id)}:{quote_plus(client_secret)}"
        headers["Authorization"] = "Basic " + base64.b64encode(login.encode()).decode()
    return headers, urlencode({name: value for name, value in form.items() if value}).encode()


def read(answer: Any) -> tuple[str, float]:
    """The token, and the seconds for which to use it. Raises ValueError, whose text may quote the token."""
    issued = _Issued.model_validate(answer)
    seconds = _USUAL_SECONDS if issued.expires_in is None else issued.expires_in
    return issued.access_token, 0.8 * min(seconds, _MAX_SECONDS)
