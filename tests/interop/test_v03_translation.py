"""The translation between 0.3 and 1.0, held against the 0.3 types that ship in the official SDK."""

import base64
import copy
import random

import pytest
from a2a.compat.v0_3 import types as official

from a2a_platform.protocol import v03
from a2a_platform.protocol.errors import InvalidParams
from a2a_platform.protocol.requests import SendMessageRequest
from a2a_platform.protocol.types import StreamResponse, TaskState

pytestmark = pytest.mark.once

VALUES = [None, True, False, 0, -1, 1.5, 9007199254740993, "", "text", "한글 🙂\0", [], [[]], ["a"], {}, {"value": 1}]
MESSAGE = {
    "kind": "message",
    "messageId": "m",
    "role": "user",
    "parts": [
        {"kind": "text", "text": "hi", "metadata": {"a": 1}},
        {"kind": "file", "file": {"bytes": "aGk=", "name": "a.txt", "mimeType": "text/plain"}},
        {"kind": "file", "file": {"uri": "https://files.example/a"}},
        {"kind": "data", "data": {"value": [1]}, "metadata": {"data_part_compat": True}},
    ],
}
PUSH = {"id": "c", "url": "https://hooks.example", "token": "t", "authentication": {"schemes": ["Bearer"]}}
SEND = {"message": MESSAGE, "configuration": {"blocking": False, "historyLength": 1, "pushNotificationConfig": PUSH}}
ABOUT_CONFIG = {"id": "t", "pushNotificationConfigId": "c"}
PARAMS = {
    "SendMessage": SEND,
    "GetTask": {"id": "t", "historyLength": 2},
    "CreateTaskPushNotificationConfig": {"taskId": "t", "pushNotificationConfig": PUSH},
    "GetTaskPushNotificationConfig": ABOUT_CONFIG,
    "DeleteTaskPushNotificationConfig": ABOUT_CONFIG,
}


def some_parts(rng):
    raw = base64.b64encode(rng.randbytes(rng.randrange(5))).decode()
    contents = [
        {"text": rng.choice(["", "한글 🙂\0"])},
        {"data": rng.choice(VALUES)},
        {"raw": raw, "filename": "a.bin", "mediaType": "application/octet-stream"},
        {"url": "https://files.example/a"},
    ]
    return [rng.choice(contents) | rng.choice([{}, {"metadata": {"k": rng.choice(VALUES)}}]) for _ in range(3)]


def some_message(rng):
    return {"messageId": "m", "role": rng.choice(["ROLE_USER", "ROLE_AGENT"]), "parts": some_parts(rng)}


def some_events(rng):
    ids = {"taskId": "t", "contextId": "c"}
    status = {"state": rng.choice(list(TaskState)).value} | rng.choice([{}, {"message": some_message(rng)}])
    artifact = {"artifactId": "a", "name": "report", "parts": some_parts(rng)}
    task = {"id": "t", "contextId": "c", "status": status, "artifacts": [artifact], "history": [some_message(rng)]}
    yield official.Task, {"task": task}
    yield official.Message, {"message": some_message(rng)}
    yield official.TaskStatusUpdateEvent, {"statusUpdate": {**ids, "status": status}}
    yield official.TaskArtifactUpdateEvent, {"artifactUpdate": {**ids, "artifact": artifact, "append": True}}


def damaged(rng, value):
    """`value` with one place in it replaced or removed."""
    if not value or not isinstance(value, dict | list) or rng.random() < 0.1:
        return rng.choice(VALUES)
    value = copy.copy(value)
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.1:
        del value[key]
    else:
        value[key] = damaged(rng, value[key])
    return value


def test_every_event_is_valid_0_3_and_comes_back_unchanged():
    rng = random.Random(3)
    for _ in range(200):
        for model, event in some_events(rng):
            before = copy.deepcopy(event)
            old = v03.write_event(event, final=True)
            model.model_validate(old)
            assert StreamResponse.from_wire(v03.read_event(old)).to_wire() == before == event


def test_a_message_sent_to_a_0_3_server_arrives_unchanged():
    rng = random.Random(4)
    for _ in range(100):
        params = {"message": some_message(rng), "configuration": rng.choice([{}, {"returnImmediately": True}])}
        method, old = v03.write_params("SendMessage", params)
        official.SendMessageRequest.model_validate({"id": 1, "method": method, "params": old})
        assert v03.read_params("SendMessage", old) == params


def test_damaged_input_is_translated_or_refused_in_0_3_terms():
    rng = random.Random(5)
    refusals = set()
    for _ in range(4000):
        method = rng.choice(list(v03.METHODS.values()))
        try:
            params = v03.read_params(method, damaged(rng, PARAMS.get(method, SEND)))
            if "Send" in method:
                SendMessageRequest.from_wire(params)
            _, event = rng.choice(list(some_events(rng)))
            v03.read_event(damaged(rng, v03.write_event(event, final=False)))
        except InvalidParams as error:
            refusals.update(path for path, _ in error.violations)
    assert len(refusals) > 40
    only_in_1_0 = (".raw", ".filename", ".mediaType", "].url", "taskPush", "returnImmediately")
    assert [path for path in refusals if any(name in path for name in only_in_1_0)] == []


def with_part(part):
    return {"message": {**MESSAGE, "parts": [part]}}


@pytest.mark.parametrize(
    ("method", "params", "field"),
    [
        ("SendMessage", with_part({"kind": "file", "file": {"bytes": "*"}}), "message.parts[0].file.bytes"),
        ("SendMessage", with_part({"kind": "file", "file": {"bytes": "", "uri": "u"}}), "message.parts[0].file"),
        ("SendMessage", with_part({"kind": "data", "text": "hi"}), "message.parts[0].kind"),
        ("SendMessage", with_part({"kind": "text"}), "message.parts[0]"),
        ("SendMessage", {"message": {**MESSAGE, "role": "ROLE_USER"}}, "message.role"),
        ("SendMessage", {**SEND, "configuration": {"blocking": "no"}}, "configuration.blocking"),
        (
            "SendMessage",
            {**SEND, "configuration": {"pushNotificationConfig": {}}},
            "configuration.pushNotificationConfig.url",
        ),
        (
            "CreateTaskPushNotificationConfig",
            {"taskId": "t", "pushNotificationConfig": {"url": 1}},
            "pushNotificationConfig.url",
        ),
        ("DeleteTaskPushNotificationConfig", {"id": "t"}, "pushNotificationConfigId"),
        ("ListTaskPushNotificationConfigs", {}, "id"),
        ("GetTask", [], "params"),
    ],
)
def test_a_refusal_names_the_0_3_field(method, params, field):
    with pytest.raises(InvalidParams) as caught:
        v03.read_params(method, params)
    assert caught.value.violations[0][0] == field


def test_push_configs_are_written_without_credentials():
    config = {"taskId": "t", "id": "c", "url": "u", "authentication": {"scheme": "Bearer", "credentials": "secret"}}
    assert v03.write_result("ListTaskPushNotificationConfigs", {"configs": [config]}) == [
        {"taskId": "t", "pushNotificationConfig": {"id": "c", "url": "u", "authentication": {"schemes": ["Bearer"]}}}
    ]
