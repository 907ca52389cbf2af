"""Python values and exceptions as JSON for the journal, and back with their types."""

import base64
import dataclasses
import importlib
import math
from contextlib import suppress
from functools import cache, reduce
from typing import Any

from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import PydanticCustomError

_TAG = "$type"
_COLLECTIONS = {"tuple": tuple, "set": set, "frozenset": frozenset}


class Undecodable(Exception):
    """The journal holds a value whose class is gone or has changed."""


def encode(value: Any) -> Any:
    kind = type(value)
    if value is None or kind in (str, int, bool):
        return value
    if kind is float:
        return value if math.isfinite(value) else {_TAG: "float", "value": repr(value)}
    if kind is list:
        return [encode(item) for item in value]
    if kind is dict and _TAG not in value and all(type(key) is str for key in value):
        return {key: encode(item) for key, item in value.items()}
    if isinstance(value, dict):
        return {_TAG: "dict", "value": [[encode(key), encode(item)] for key, item in value.items()]}
    if isinstance(value, bytes | bytearray):
        return {_TAG: "bytes", "value": base64.b64encode(value).decode()}
    if kind in _COLLECTIONS.values():
        return {_TAG: kind.__name__, "value": [encode(item) for item in value]}
    return _encode_object(value)


def _encode_object(value: Any) -> dict[str, Any]:
    kind: Any = type(value)
    name = _name(kind)
    if "<locals>" in name:
        raise TypeError(f"A step cannot return {kind.__name__}: define the class at the top of a module.")
    if isinstance(value, BaseModel):
        return {_TAG: "model", "class": name, "value": encode(dict(value))}
    if dataclasses.is_dataclass(value):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        return {_TAG: "dataclass", "class": name, "value": encode(fields)}
    with suppress(Exception):
        plain = _adapter(kind).dump_python(value, mode="json")
        if _adapter(kind).validate_python(plain) == value:
            return {_TAG: "other", "class": name, "value": plain}
    raise TypeError(f"A step cannot return {kind.__name__}: return JSON data, bytes, a dataclass or a Pydantic model.")


def decode(value: Any) -> Any:
    if type(value) is list:
        return [decode(item) for item in value]
    if type(value) is not dict:
        return value
    if _TAG not in value:
        return {key: decode(item) for key, item in value.items()}
    tag, content = value[_TAG], value["value"]
    if tag == "float":
        return float(content)
    if tag == "bytes":
        return base64.b64decode(content)
    if tag == "dict":
        return {decode(key): decode(item) for key, item in content}
    if tag in _COLLECTIONS:
        return _COLLECTIONS[tag](decode(content))
    try:
        return _decode_object(tag, _find(value["class"]), content)
    except Exception as error:
        raise Undecodable(f"{value['class']} no longer fits a step's stored result: {error!r}") from error


def _decode_object(tag: str, kind: Any, content: Any) -> Any:
    """Validators and `__post_init__` have had their say, and might change the value if they ran again."""
    if tag == "other":
        return _adapter(kind).validate_python(content)
    fields = decode(content)
    if tag == "model":
        for name in {name for name, field in kind.model_fields.items() if field.is_required()} - fields.keys():
            raise KeyError(name)
        return kind.model_construct(**fields)
    instance = object.__new__(kind)
    for field in dataclasses.fields(kind):
        if field.name not in fields and field.default is not dataclasses.MISSING:
            fields[field.name] = field.default
        elif field.name not in fields and field.default_factory is not dataclasses.MISSING:
            fields[field.name] = field.default_factory()
        object.__setattr__(instance, field.name, fields[field.name])
    return instance


def encode_error(error: Exception) -> dict[str, Any]:
    attributes = {}
    for name, value in vars(error).items():
        with suppress(TypeError, RecursionError):
            attributes[name] = encode(value)
    try:
        arguments = encode(list(error.args))
    except TypeError:
        arguments = [str(error)]
    classes = [_name(kind) for kind in type(error).__mro__ if issubclass(kind, Exception)]
    stored = {"classes": classes, "text": str(error), "arguments": arguments, "attributes": attributes}
    # These two cannot be made again from their arguments.
    if isinstance(error, ExceptionGroup):
        stored["group"] = [error.message, [encode_error(member) for member in error.exceptions]]
    elif isinstance(error, ValidationError):
        stored["invalid"] = [error.title, [[item["type"], item["msg"], list(item["loc"])] for item in error.errors()]]
    return stored


def decode_error(stored: dict[str, Any]) -> Exception:
    """An exception that the same `except` clauses catch, with its text and whichever attributes could be stored."""
    if "group" in stored:
        message, causes = stored["group"]
        return ExceptionGroup(message, [decode_error(cause) for cause in causes])
    if "invalid" in stored:
        title, items = stored["invalid"]
        lines: Any = [{"type": PydanticCustomError(*item[:2]), "loc": tuple(item[2]), "input": None} for item in items]
        return ValidationError.from_exception_data(title, lines)
    for name in stored["classes"]:
        with suppress(Exception):
            kind = _find(name)
            arguments = decode(stored["arguments"])
            if kind.__module__ == "builtins":
                error: Exception = kind(*arguments)
            else:
                # Its own constructor and `__str__` may need what was not stored.
                members = {"__str__": lambda _: stored["text"], "__module__": kind.__module__}
                error = kind.__new__(type(kind.__name__, (kind,), members), *arguments)
            vars(error).update(decode(stored["attributes"]))
            return error
    return Exception(stored["text"])


def _name(kind: type) -> str:
    return f"{kind.__module__}:{kind.__qualname__}"


def _find(name: str) -> Any:
    module, _, path = name.partition(":")
    return reduce(getattr, path.split("."), importlib.import_module(module))


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
