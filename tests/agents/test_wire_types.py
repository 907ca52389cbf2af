"""Our wire types are written by hand, so they are held against the official SDK's protobuf descriptors."""

import types as builtin_types
import typing
from datetime import datetime

import pytest
from a2a.types import a2a_pb2
from google.api import field_behavior_pb2
from google.protobuf.descriptor import FieldDescriptor

from a2a_platform.protocol import card, requests, types
from a2a_platform.protocol.base import WireEnum, WireModel

pytestmark = pytest.mark.once

MESSAGES = a2a_pb2.DESCRIPTOR.message_types_by_name
OURS = {
    name: value
    for module in (types, requests, card)
    for name, value in vars(module).items()
    if isinstance(value, type) and issubclass(value, WireModel | WireEnum) and value.__module__ == module.__name__
}
BASES = {"Request", "OneOf"}
# We only write these, as plain dictionaries, and the official clients' tests read them.
ONLY_WRITTEN = {"SendMessageResponse", "ListTasksResponse", "ListTaskPushNotificationConfigsResponse"}
SCALARS = {
    FieldDescriptor.TYPE_STRING: str,
    FieldDescriptor.TYPE_BOOL: bool,
    FieldDescriptor.TYPE_BYTES: bytes,
    FieldDescriptor.TYPE_INT32: int,
}
WELL_KNOWN = {"Struct": dict[str, typing.Any], "Value": typing.Any, "Timestamp": datetime}


def expected_type(field):
    if field.message_type and field.message_type.GetOptions().map_entry:
        return dict[str, expected_type(field.message_type.fields_by_name["value"])]
    named = field.message_type or field.enum_type
    single = (WELL_KNOWN | OURS)[named.name] if named else SCALARS[field.type]
    return list[single] if field.is_repeated else single


def bare(annotation):
    """Without constraints, and without `| None`."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is typing.Annotated:
        return bare(arguments[0])
    if origin in (typing.Union, builtin_types.UnionType):
        (only,) = (argument for argument in arguments if argument is not type(None))
        return bare(only)
    return origin[tuple(map(bare, arguments))] if origin else annotation


def test_we_have_every_type_and_no_other():
    assert OURS.keys() - BASES == {*MESSAGES, *a2a_pb2.DESCRIPTOR.enum_types_by_name} - ONLY_WRITTEN


@pytest.mark.parametrize("name", sorted(set(MESSAGES) - ONLY_WRITTEN))
def test_a_message_has_the_same_names_and_types(name):
    ours = {python: (field.alias, bare(field.annotation)) for python, field in OURS[name].model_fields.items()}
    assert ours == {field.name: (field.json_name, expected_type(field)) for field in MESSAGES[name].fields}


@pytest.mark.parametrize("name", sorted(set(MESSAGES) - ONLY_WRITTEN))
def test_we_require_no_field_that_the_protocol_leaves_optional(name):
    required = {
        field.name
        for field in MESSAGES[name].fields
        if field_behavior_pb2.REQUIRED in field.GetOptions().Extensions[field_behavior_pb2.field_behavior]
    }
    assert {python for python, field in OURS[name].model_fields.items() if field.is_required()} <= required


@pytest.mark.parametrize("enum", a2a_pb2.DESCRIPTOR.enum_types_by_name.values(), ids=lambda enum: enum.name)
def test_an_enum_has_the_same_names_and_numbers(enum):
    assert dict(enumerate(OURS[enum.name])) == {value.number: value.name for value in enum.values}
