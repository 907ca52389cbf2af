"""The API's description of itself, and a page that shows it. Neither needs a key."""

from functools import cache
from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import path
from django.views.decorators.http import require_safe

from a2a_platform.api import base

# Swagger UI has inline styles and draws its icons from data URLs. Its scripts are all files of ours.
_POLICY = "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; frame-ancestors 'none'"

_REFUSAL = {
    "type": "object",
    "required": ["detail"],
    "properties": {
        "detail": {"type": "string"},
        "errors": {
            "description": "For invalid input: what is wrong, by the field's path.",
            "type": "object",
            "additionalProperties": {"type": "array", "items": {"type": "string"}},
        },
    },
}


def add_refusals(result: dict[str, Any], **_: Any) -> dict[str, Any]:
    """A drf-spectacular hook: every operation refuses in the same form."""
    content = {"application/json": {"schema": _REFUSAL}}
    result["components"]["responses"] = {"Refusal": {"description": "The request was refused.", "content": content}}
    for operations in result["paths"].values():
        for operation in operations.values():
            operation["responses"]["4XX"] = {"$ref": "#/components/responses/Refusal"}
    return result


def undocumented() -> list[type]:
    """A drf-spectacular hook: the classes whose docstrings are for us, and are not inherited by the description."""
    from drf_spectacular.plumbing import get_lib_doc_excludes

    shared = [value for value in vars(base).values() if isinstance(value, type)]
    return [*get_lib_doc_excludes(), *shared]


@cache
def document() -> dict[str, Any]:
    from drf_spectacular.generators import SchemaGenerator

    found: dict[str, Any] = SchemaGenerator().get_schema(public=True)
    return found


@require_safe
def description(request: HttpRequest) -> HttpResponse:
    return JsonResponse(document())


@require_safe
def docs(request: HttpRequest) -> HttpResponse:
    from drf_spectacular.views import SpectacularSwaggerSplitView

    page = SpectacularSwaggerSplitView.as_view(url="/api/v1/openapi.json", authentication_classes=[])
    response: HttpResponse = page(request)
    response["Content-Security-Policy"] = _POLICY
    return response


root_urlpatterns = [path("openapi.json", description), path("docs/", docs)]
