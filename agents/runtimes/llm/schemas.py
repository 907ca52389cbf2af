"""A tenant's JSON Schema, applied on a worker that other tenants share: nothing is fetched, and time is bounded."""

import time
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from pydantic_core import SchemaError, SchemaValidator, core_schema

from a2a_platform.protocol import json

_MAX_CHARACTERS = 64_000
_SECONDS = 1.0
# These would match with Python's backtracking patterns, switch to a validator without our bounds, or escape `check`.
_UNSUPPORTED = frozenset({"patternProperties", "$schema", "$dynamicRef"})


def check(schema: dict[str, Any]) -> None:
    """Raises ValueError for a schema that `misfit` could not apply."""
    from jsonschema import Draft202012Validator, exceptions
    from referencing import Registry
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    if len(json.dumps(schema)) > _MAX_CHARACTERS:
        raise ValueError(f"The schema is longer than {_MAX_CHARACTERS} characters")
    if schema.get("type") != "object":
        raise ValueError('The schema needs "type": "object" at its top, as providers require')
    try:
        Draft202012Validator.check_schema(schema)
    except exceptions.SchemaError as error:
        raise ValueError(f"Not a JSON Schema at {error.json_path}: {error.message[:200]}") from None
    resolver: Any = Registry().resolver_with_root(DRAFT202012.create_resource(schema))
    for part in _objects(_without_dialect(schema)):
        for keyword in _UNSUPPORTED & part.keys():
            raise ValueError(f"{keyword} is not supported within the schema")
        try:
            if isinstance(part.get("pattern"), str):
                _pattern(part["pattern"])
            target = part.get("$ref")
            if isinstance(target, str) and not isinstance(resolver.lookup(target).contents, dict | bool):
                raise Unresolvable(target)
        except SchemaError:
            raise ValueError("A pattern may not use look-around or back-references") from None
        except (Unresolvable, ValueError, TypeError):
            raise ValueError(f"$ref {part['$ref']!r} leads to no schema within this one") from None


def misfit(value: Any, schema: dict[str, Any]) -> str:
    """What is wrong with `value`; empty if it fits. Blocking."""
    from jsonschema import Draft202012Validator, ValidationError, exceptions, validators
    from referencing import Registry

    deadline = time.thread_time() + _SECONDS

    def pattern(_: Any, expression: str, instance: Any, __: Any) -> Iterator[ValidationError]:
        if isinstance(instance, str) and not _pattern(expression).isinstance_python(instance):
            yield ValidationError(f"{instance!r} does not match {expression!r}")

    def bounded(keyword: Any) -> Any:
        def apply(*arguments: Any) -> Any:
            if time.thread_time() > deadline:
                raise TimeoutError
            return keyword(*arguments)

        return apply

    keywords = {name: bounded(rule) for name, rule in {**Draft202012Validator.VALIDATORS, "pattern": pattern}.items()}
    validator = validators.extend(Draft202012Validator, keywords)(_without_dialect(schema), registry=Registry())
    try:
        error = exceptions.best_match(validator.iter_errors(value))
    except (TimeoutError, RecursionError):
        return "It takes too long to check against the schema."
    return f"{error.json_path}: {error.message[:500]}" if error else ""


def _without_dialect(schema: dict[str, Any]) -> dict[str, Any]:
    return {keyword: value for keyword, value in schema.items() if keyword != "$schema"}


@lru_cache(maxsize=256)
def _pattern(expression: str) -> SchemaValidator:
    """Pydantic's engine matches in linear time."""
    return SchemaValidator(core_schema.str_schema(pattern=expression))


def _objects(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _objects(item)
