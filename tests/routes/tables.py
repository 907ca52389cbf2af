"""Every route that the platform has, read from its own tables, with `*` for each argument."""

import re

from django.urls import get_resolver

from a2a_platform import routing

API = "api/v1/"


def template(pattern):
    pattern = re.sub(r"\(\?P<\w+>(?:[^()]|\([^()]*\))*\)|<[\w:]+>", "*", pattern)
    return re.sub(r"[\^$\\]", "", pattern).replace("/?", "/").replace("/+", "/")


def django_routes(patterns=None, prefix=""):
    """Pairs of a template and its view."""
    for entry in get_resolver().url_patterns if patterns is None else patterns:
        path = prefix + template(str(entry.pattern))
        if hasattr(entry, "url_patterns"):
            yield from django_routes(entry.url_patterns, path)
        else:
            yield path, entry.callback


def api_operations():
    """Such as "GET tenants/*/agents/"."""
    found = set()
    for path, view in django_routes():
        if path.startswith(API) and hasattr(view, "cls"):
            handlers = getattr(view, "actions", None) or dir(view.cls)
            methods = {"get", "post", "put", "patch", "delete"} & set(handlers)
            found |= {f"{method.upper()} {path.removeprefix(API)}" for method in methods}
    return found


def other_routes():
    """All but the management API's operations, and the console, which has a walk of its own."""
    pages = {path for path, view in django_routes() if not (path.startswith(API) and hasattr(view, "cls"))}
    # The empty pattern hands over to Django.
    asgi = {template(str(route.pattern)) for route in routing.urlpatterns} - {""}
    return {path for path in pages if not path.startswith(("admin/", "(?:admin)?"))} | asgi


def filled(path, ids):
    """Each `*` becomes the id for the segment before it."""
    return re.sub(r"([\w-]+)/\*", lambda match: f"{match[1]}/{ids[match[1]]}", path)
