"""Every refusal is `{"detail": …}`, and invalid input adds `"errors": {field path: [problems]}`."""

from collections.abc import Iterator
from typing import Any

from django.core import exceptions as django
from django.http import Http404, HttpRequest, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from pydantic.alias_generators import to_camel
from rest_framework import exceptions
from rest_framework.response import Response
from rest_framework.views import exception_handler

from a2a_platform.protocol.errors import A2AError, InvalidParams
from a2a_platform.tenants.throttle import Throttled


class Conflict(exceptions.APIException):
    status_code = 409


class TooLarge(exceptions.APIException):
    status_code = 413


def respond(error: Exception, context: dict[str, Any]) -> Response | None:
    match error:
        case django.ValidationError():
            found = error.message_dict if hasattr(error, "error_dict") else {"": error.messages}
            return _invalid({_wire_name(name): problems for name, problems in found.items()})
        case exceptions.ValidationError():
            return _invalid(error.detail)
        case InvalidParams():
            return _invalid(dict(error.violations))
        case A2AError():
            return Response({"detail": error.message}, error.http_status, headers=error.headers)
        case Throttled():
            error = exceptions.Throttled(error.seconds)
        case Http404() | django.ObjectDoesNotExist():
            # One wording, so that foreign and missing look the same.
            error = exceptions.NotFound()
    return exception_handler(error, context)


@csrf_exempt
def no_such_route(request: HttpRequest, rest: str) -> JsonResponse:
    hint = "" if rest.endswith("/") else " Every path ends with a slash."
    return JsonResponse({"detail": f"Not found.{hint}"}, status=404)


def _wire_name(name: str) -> str:
    if name == django.NON_FIELD_ERRORS:
        return ""
    head, dot, rest = name.partition(".")
    return (to_camel(head) if "_" in head else head) + dot + rest


def _invalid(detail: Any) -> Response:
    errors: dict[str, list[str]] = {}
    for path, problem in _flatten(detail, ""):
        errors.setdefault(path or "body", []).append(problem)
    summary = " ".join(f"{path}: {' '.join(problems)}" for path, problems in errors.items())
    return Response({"detail": summary, "errors": errors}, 400)


def _flatten(detail: Any, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(detail, dict):
        for name, inner in detail.items():
            step = f"[{name}]" if isinstance(name, int) else "" if name == "non_field_errors" else f".{name}"
            yield from _flatten(inner, (path + step).strip("."))
    elif isinstance(detail, list):
        for index, inner in enumerate(detail):
            yield from _flatten(inner, path if isinstance(inner, str) else f"{path}[{index}]")
    else:
        yield path, str(detail)
