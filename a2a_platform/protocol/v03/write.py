"""From 1.0 to 0.3. The input is canonical, since we wrote it, and is left unchanged: subscribers share events."""

from typing import Any

from a2a_platform.protocol.base import Struct
from a2a_platform.protocol.card_forms import for_both_versions
from a2a_platform.protocol.v03.vocabulary import FILE_FIELDS, METHODS, ROLES, STATES, WRAPPED_DATA

_METHODS = {new: old for old, new in METHODS.items()}
_ROLES = {new: old for old, new in ROLES.items()}
_STATES = {new: old for old, new in STATES.items()}


def write_result(method: str, result: Struct) -> Any:
    """The result of the 1.0 `method`, as 0.3 returns it."""
    match method:
        case "SendMessage":
            return write_event(result, final=True)
        case "GetTask" | "CancelTask":
            return write_task(result)
        case "CreateTaskPushNotificationConfig" | "GetTaskPushNotificationConfig":
            return _push_config(result)
        case "ListTaskPushNotificationConfigs":
            return [_push_config(config) for config in result.get("configs", [])]
        case "DeleteTaskPushNotificationConfig":
            return None
    # What remains is the extended card.
    return for_both_versions(result)


def write_event(event: Struct, *, final: bool) -> Struct:
    """A StreamResponse. `final` says that the stream closes after it."""
    if update := event.get("artifactUpdate"):
        return {**update, "kind": "artifact-update", "artifact": _with_parts(update["artifact"])}
    if update := event.get("statusUpdate"):
        return {**update, "kind": "status-update", "status": _status(update["status"]), "final": final}
    return write_task(event["task"]) if "task" in event else _message(event["message"])


def write_task(task: Struct) -> Struct:
    """A Task, which is also the body of every 0.3 webhook call."""
    old = {**task, "kind": "task", "status": _status(task["status"])}
    for name, translate in (("history", _message), ("artifacts", _with_parts)):
        if name in task:
            old[name] = [translate(item) for item in task[name]]
    return old


def write_params(method: str, params: Struct) -> tuple[str, Struct]:
    """The 0.3 method and parameters for sending a message, or for reading, following or cancelling a task."""
    old = {name: value for name, value in params.items() if name != "tenant"}
    if "message" in params:
        configuration = dict(params.get("configuration", {}))
        configuration["blocking"] = not configuration.pop("returnImmediately", False)
        old.update(message=_message(params["message"]), configuration=configuration)
    return _METHODS[method], old


def _part(part: Struct) -> Struct:
    extra = {"metadata": part["metadata"]} if "metadata" in part else {}
    if "text" in part:
        return {"kind": "text", "text": part["text"], **extra}
    if "data" not in part:
        return {"kind": "file", "file": {old: part[new] for old, new in FILE_FIELDS.items() if new in part}, **extra}
    if isinstance(part["data"], dict):
        return {"kind": "data", "data": part["data"], **extra}
    metadata = {**part.get("metadata", {}), WRAPPED_DATA: True}
    return {"kind": "data", "data": {"value": part["data"]}, "metadata": metadata}


def _with_parts(holder: Struct) -> Struct:
    return {**holder, "parts": [_part(part) for part in holder["parts"]]}


def _message(message: Struct) -> Struct:
    return {**_with_parts(message), "kind": "message", "role": _ROLES.get(message["role"], "user")}


def _status(status: Struct) -> Struct:
    old = {**status, "state": _STATES[status["state"]]}
    if "message" in status:
        old["message"] = _message(status["message"])
    return old


def _push_config(config: Struct) -> Struct:
    old = {name: value for name, value in config.items() if name not in ("taskId", "tenant")}
    if "authentication" in old:
        old["authentication"] = {"schemes": [old["authentication"]["scheme"]]}
    return {"taskId": config["taskId"], "pushNotificationConfig": old}
