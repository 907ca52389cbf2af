"""The OAuth endpoints that programs call: token, revocation and metadata."""

from typing import Any

from django.conf import settings
from django.core.exceptions import ObjectDoesNotExist
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.http.response import HttpResponseBase
from django.utils.decorators import method_decorator
from django.views import View
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_safe
from oauth2_provider.views.mixins import OAuthLibMixin

from a2a_platform.tenants import throttle
from a2a_platform.tenants.models import Scope
from a2a_platform.tenants.oauth.validator import presented_credentials

GRANT_TYPES = ["client_credentials", "authorization_code", "refresh_token"]
_MAX_FORM_BYTES = 16 * 1024
# These endpoints read no cookie, so a page on any origin may call them.
_CORS = {"Access-Control-Allow-Origin": "*", "Access-Control-Allow-Headers": "Authorization, Content-Type"}


def _error(status: int, code: str, description: str, **headers: str) -> JsonResponse:
    return JsonResponse({"error": code, "error_description": description}, status=status, headers=headers)


@method_decorator(csrf_exempt, name="dispatch")
class ClientEndpoint(OAuthLibMixin, View):
    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        response = View.dispatch(self, request, *args, **kwargs)
        for name, value in {**_CORS, "Cache-Control": "no-store"}.items():
            response[name] = value
        return response

    def post(self, request: HttpRequest) -> HttpResponse:
        if request.content_type != "application/x-www-form-urlencoded" or len(request.body) > _MAX_FORM_BYTES:
            return _error(400, "invalid_request", "Send a form (application/x-www-form-urlencoded) of up to 16 KiB.")
        if request.META.get("QUERY_STRING") or any("\0" in "".join(values) for _, values in request.POST.lists()):
            return _error(400, "invalid_request", "Parameters belong in the body, and hold no null character.")
        try:
            response = self.answer(request)
            if response.status_code == 401:
                # Only failures are refused: a secret is too long to guess, and a lock-out would let anyone who
                # knows a client's id, or a copy of it with a stale secret, stop the client.
                client_id, _ = presented_credentials(request.headers.get("Authorization", ""), request.POST)
                throttle.spend(throttle.bucket("client", client_id, throttle.address(request), burst=20, per_minute=20))
        except throttle.Throttled as throttled:
            return _error(429, "slow_down", "Too many requests.", **{"Retry-After": str(throttled.seconds)})
        return response

    def answer(self, request: HttpRequest) -> HttpResponse:
        raise NotImplementedError

    @staticmethod
    def relay(_: object, headers: dict[str, str], body: str, status: int) -> HttpResponse:
        if status == 401:
            # RFC 6749 §5.2 wants the scheme that clients authenticate with. oauthlib names Bearer.
            headers["WWW-Authenticate"] = 'Basic realm="oauth"'
        return HttpResponse(body or "", status=status, headers={"Content-Type": "application/json", **headers})


class Token(ClientEndpoint):
    def answer(self, request: HttpRequest) -> HttpResponse:
        if request.POST.get("grant_type") not in GRANT_TYPES:
            return _error(400, "unsupported_grant_type", f"The grant types are {', '.join(GRANT_TYPES)}.")
        try:
            return self.relay(*self.create_token_response(request))
        except ObjectDoesNotExist:
            return _error(400, "invalid_grant", "The code or refresh token has just been used or revoked.")


class Revocation(ClientEndpoint):
    def answer(self, request: HttpRequest) -> HttpResponse:
        return self.relay(*self.create_revocation_response(request))


@require_safe
def metadata(request: HttpRequest) -> JsonResponse:
    """RFC 8414."""
    base = settings.A2A_PUBLIC_URL
    authentication = ["client_secret_basic", "client_secret_post", "none"]
    document = {
        "issuer": base,
        "authorization_endpoint": f"{base}/oauth/authorize/",
        "token_endpoint": f"{base}/oauth/token/",
        "revocation_endpoint": f"{base}/oauth/revoke/",
        "scopes_supported": Scope.values,
        "response_types_supported": ["code"],
        "response_modes_supported": ["query"],
        "grant_types_supported": GRANT_TYPES,
        "code_challenge_methods_supported": ["S256"],
        "token_endpoint_auth_methods_supported": authentication,
        "revocation_endpoint_auth_methods_supported": authentication,
        "authorization_response_iss_parameter_supported": True,
    }
    return JsonResponse(document, headers=_CORS)
