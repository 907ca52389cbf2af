"""What the tests of remote agents send, and how they read the answers."""

import secrets

TEN = "0 1 2 3 4 5 6 7 8 9 "
HALF = TEN[:10]
SERVERS = [("1", "jsonrpc"), ("1", "rest"), ("1", "polled"), ("0.3", "jsonrpc"), ("0.3", "polled")]


def text_of(*holders):
    return "".join(part.get("text", "") for holder in holders for part in holder["parts"])


def result(task):
    return text_of(*task.get("artifacts", []))


def ending(task):
    return task["status"]["state"].removeprefix("TASK_STATE_"), text_of(task["status"].get("message", {"parts": []}))


def chunks(events):
    return [event["artifactUpdate"] for event in events if "artifactUpdate" in event]


def unique(command):
    """A message that no other test sends, and the name by which to release it."""
    name = secrets.token_hex(4)
    return f"{command} {name}", name
