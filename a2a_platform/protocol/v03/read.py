"""From 0.3 to 1.0. The input is anyone's JSON, so every failure is an InvalidParams that names a 0.3 field."""

from collections.abc import Callable
from typing import Any

from a2a_platform.protocol import requests
from a2a_platform.protocol.base import Struct, WireModel
from a2a_platform.protocol.errors import InvalidParams
from a2a_platform.protocol.types import MAX_PARTS
from a2a_platform.protocol.v03.vocabulary import FILE_FIELDS, ROLES, STATES, WRAPPED_DATA


def read_params(method: str, params: Any) -> Struct:
    """The parameters of a 0.3 request, as those of the 1.0 `method`."""
    translate, model, renamed = _REQUESTS[method]
    upgraded = translate(_object({} if params is None else params, "params"))
    try:
        model.from_wire(upgraded)
    except InvalidParams as error:
        first, *rest = [(_old_path(path, renamed), problem) for path, problem in error.violations]
        raise InvalidParams(*first, *rest) from None
    return upgraded


def read_event(result: Any) -> Struct:
    """A 0.3 task, message or update, as a 1.0 StreamResponse that is yet to be validated."""
    event = _object(result, "result")
    kind = event.pop("kind", None) or _kind_of_event(event)
    if kind == "message":
        return {"message": _message(event, "result")}
    if kind == "artifact-update":
        return {"artifactUpdate": {**event, "artifact": _with_parts(event.get("artifact"), "result.artifact")}}
    if kind not in ("task", "status-update"):
        raise InvalidParams("result.kind", "Input should be 'task', 'message', 'status-update' or 'artifact-update'")
    event["status"] = _status(event.get("status"), "result.status")
    if kind == "status-update":
        event.pop("final", None)
        return {"statusUpdate": event}
    for name, translate in (("history", _message), ("artifacts", _with_parts)):
        if name in event:
            event[name] = _each(translate, event[name], f"result.{name}")
    return {"task": event}


def _kind_of_event(event: Struct) -> str:
    """`kind` has a default in the official Python types, so servers that leave out defaults do not send it."""
    if "artifact" in event:
        return "artifact-update"
    return "message" if "parts" in event else "task" if "id" in event else "status-update"


def _object(value: Any, path: str) -> Struct:
    """A copy without nulls, which many 0.3 clients write for every unset field."""
    if not isinstance(value, dict):
        raise InvalidParams(path, "Field required" if value is None else "Input should be an object")
    return {name: item for name, item in value.items() if item is not None}


def _each(translate: Callable[[Any, str], Struct], items: Any, path: str) -> list[Struct]:
    if not isinstance(items, list):
        raise InvalidParams(path, "Field required" if items is None else "Input should be a valid list")
    return [translate(item, f"{path}[{index}]") for index, item in enumerate(items)]


def _choice(names: dict[str, str], value: Any, path: str) -> str:
    if not isinstance(value, str) or value not in names:
        raise InvalidParams(path, f"Input should be one of {', '.join(map(repr, names))}")
    return names[value]


def _pick(source: Struct, *names: str) -> Struct:
    return {name: source[name] for name in names if name in source}


def _part(value: Any, path: str) -> Struct:
    old = _object(value, path)
    contents = [name for name in ("text", "file", "data") if name in old]
    if len(contents) != 1:
        raise InvalidParams(path, "A part needs exactly one of text, file and data")
    (kind,) = contents
    if old.get("kind", kind) != kind:
        raise InvalidParams(f"{path}.kind", f"Input should be '{kind}'")
    if kind == "file":
        file = _object(old["file"], f"{path}.file")
        if ("bytes" in file) == ("uri" in file):
            raise InvalidParams(f"{path}.file", "A file needs exactly one of bytes and uri")
        return {new: file[name] for name, new in FILE_FIELDS.items() if name in file} | _pick(old, "metadata")
    part = _pick(old, kind, "metadata")
    data, metadata = part.get("data"), part.get("metadata")
    if isinstance(metadata, dict) and metadata.get(WRAPPED_DATA) and isinstance(data, dict) and "value" in data:
        rest = {name: item for name, item in metadata.items() if name != WRAPPED_DATA}
        return {"data": data["value"], "metadata": rest} if rest else {"data": data["value"]}
    return part


def _with_parts(value: Any, path: str) -> Struct:
    holder = _object(value, path)
    return {**holder, "parts": _each(_part, holder.get("parts"), f"{path}.parts")}


def _message(value: Any, path: str) -> Struct:
    message = _object(value, path)
    if message.pop("kind", "message") != "message":
        raise InvalidParams(f"{path}.kind", "Input should be 'message'")
    if isinstance(message.get("parts"), list) and len(message["parts"]) > MAX_PARTS:
        raise InvalidParams(f"{path}.parts", f"List should have at most {MAX_PARTS} items")
    return {**_with_parts(message, path), "role": _choice(ROLES, message.get("role"), f"{path}.role")}


def _status(value: Any, path: str) -> Struct:
    status = _object(value, path)
    status["state"] = _choice(STATES, status.get("state"), f"{path}.state")
    if "message" in status:
        status["message"] = _message(status["message"], f"{path}.message")
    return status


def _push_config(value: Any, path: str) -> Struct:
    old = _object(value, path)
    config = _pick(old, "id", "url", "token")
    if "authentication" in old:
        authentication = _object(old["authentication"], f"{path}.authentication")
        schemes = authentication.get("schemes")
        if not isinstance(schemes, list) or not (schemes or "credentials" not in authentication):
            raise InvalidParams(f"{path}.authentication.schemes", "Input should be a list that names a scheme")
        if schemes:
            config["authentication"] = {"scheme": schemes[0], **_pick(authentication, "credentials")}
    return config


def _send(old: Struct) -> Struct:
    params = {"message": _message(old.get("message"), "message"), **_pick(old, "metadata")}
    if "configuration" in old:
        options = _object(old["configuration"], "configuration")
        params["configuration"] = configuration = _pick(options, "acceptedOutputModes", "historyLength")
        # 0.3 gives `blocking` no default. The official servers block unless it is false.
        blocking = options.get("blocking", True)
        if not isinstance(blocking, bool):
            raise InvalidParams("configuration.blocking", "Input should be a valid boolean")
        if not blocking:
            configuration["returnImmediately"] = True
        if "pushNotificationConfig" in options:
            configuration["taskPushNotificationConfig"] = _push_config(
                options["pushNotificationConfig"], "configuration.pushNotificationConfig"
            )
    return params


def _about_task(old: Struct) -> Struct:
    return _pick(old, "id", "historyLength", "metadata")


def _set_config(old: Struct) -> Struct:
    if not old.get("taskId"):
        raise InvalidParams("taskId", "Field required")
    return {"taskId": old["taskId"], **_push_config(old.get("pushNotificationConfig"), "pushNotificationConfig")}


def _about_configs(old: Struct) -> Struct:
    return {new: old[name] for new, name in _CONFIG_IDS.items() if name in old}


def _get_config(old: Struct) -> Struct:
    # The config's id is optional here. The official SDKs give the task's own id to its default config.
    return _about_configs({**old, "pushNotificationConfigId": old.get("pushNotificationConfigId") or old.get("id")})


def _old_path(path: str, renamed: dict[str, str]) -> str:
    head, *rest = path.split(".")
    below = _PART_FIELDS if ".parts[" in path else _CONFIGURATION_FIELDS
    return ".".join([renamed.get(head, head), *(below.get(step, step) for step in rest)])


_PART_FIELDS = {new: f"file.{old}" for old, new in FILE_FIELDS.items()}
_CONFIGURATION_FIELDS = {"taskPushNotificationConfig": "pushNotificationConfig", "scheme": "schemes[0]"}
_CONFIG_IDS = {"taskId": "id", "id": "pushNotificationConfigId"}
_CONFIG_FIELDS = {name: f"pushNotificationConfig.{name}" for name in ("id", "url", "token", "authentication")}

# By method: the translation, the 1.0 model that checks it, and where 0.3 keeps that model's top-level fields.
_REQUESTS: dict[str, tuple[Callable[[Struct], Struct], type[WireModel], dict[str, str]]] = {
    "SendMessage": (_send, requests.SendMessageRequest, {}),
    "SendStreamingMessage": (_send, requests.SendMessageRequest, {}),
    "GetTask": (_about_task, requests.GetTaskRequest, {}),
    "CancelTask": (_about_task, requests.CancelTaskRequest, {}),
    "SubscribeToTask": (_about_task, requests.SubscribeToTaskRequest, {}),
    "CreateTaskPushNotificationConfig": (_set_config, requests.TaskPushNotificationConfig, _CONFIG_FIELDS),
    "GetTaskPushNotificationConfig": (_get_config, requests.GetTaskPushNotificationConfigRequest, _CONFIG_IDS),
    "ListTaskPushNotificationConfigs": (_about_configs, requests.ListTaskPushNotificationConfigsRequest, _CONFIG_IDS),
    "DeleteTaskPushNotificationConfig": (_about_configs, requests.DeleteTaskPushNotificationConfigRequest, _CONFIG_IDS),
    "GetExtendedAgentCard": (lambda _: {}, requests.GetExtendedAgentCardRequest, {}),
}
