import pytest

from tests.harness import RpcError


def send(caller, url, text="hi", message=None, **config):
    """The task, once it has finished or asks, with an inline config."""
    return caller.send(text, {"taskPushNotificationConfig": {"url": url, **config}}, **(message or {}))["task"]


def create(caller, task, url, **config):
    return caller.call("CreateTaskPushNotificationConfig", {"taskId": task["id"], "url": url, **config})


def listing(caller, task, **params):
    return caller.call("ListTaskPushNotificationConfigs", {"taskId": task["id"], **params})


def refusal(function, *arguments, **options):
    with pytest.raises(RpcError) as refused:
        function(*arguments, **options)
    return refused.value.error


def auth(scheme, credentials=""):
    return {"authentication": {"scheme": scheme, "credentials": credentials}}


def attempts(tenant, task, **filters):
    """Oldest first."""
    return tenant.api.get("webhook-attempts/", params={"taskId": task["id"], **filters}).json()["results"][::-1]


def configure(tenant, **fields):
    response = tenant.api.patch("webhook-settings/", json=fields)
    assert response.status_code == 200, response.text
    return response.json()
