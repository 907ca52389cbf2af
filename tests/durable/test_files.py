import hashlib
import json
import time

import psutil
import pytest

from tasks import control
from tasks.files import links
from tasks.models import Artifact, JournalEntry, StoredFile, Task
from tests.durable.conftest import durable
from tests.handlers.durable import pattern
from tests.harness import eventually, free_port
from tests.harness.clients import http_client
from tests.protocol.conftest import fold, text_of

MIB = 2**20
anyone = http_client()


def order(how, size, **more):
    return [{"data": {"as": how, "size": size, **more}}]


def only_part(task):
    ((part,),) = [artifact["parts"] for artifact in task["artifacts"]]
    return part


def test_small_bytes_stay_inline(tenant):
    assert "raw" in only_part(durable(tenant, "large").task(order("result", MIB)))


def test_large_bytes_become_a_download_with_ranges(tenant):
    agent, content = durable(tenant, "large"), pattern(3 * MIB)
    task = fold(agent.stream(order("result", len(content))))
    url = only_part(task)["url"]
    whole = anyone.get(url)
    assert whole.content == anyone.get(only_part(agent.get(task["id"]))["url"]).content == content
    assert whole.headers["content-disposition"] == 'attachment; filename="a\\"<b>.html"'
    assert (
        whole.headers["x-content-type-options"] == "nosniff" and "sandbox" in whole.headers["content-security-policy"]
    )
    for asked, span in (("5-9", slice(5, 10)), ("-4", slice(-4, None)), ("3000000-", slice(3000000, None))):
        part = anyone.get(url, headers={"Range": f"bytes={asked}"})
        assert (part.status_code, part.content) == (206, content[span])
    assert anyone.get(url, headers={"Range": "bytes=99999999-"}).status_code == 416
    assert anyone.head(url).headers["content-length"] == str(len(content))


def test_a_link_cannot_be_altered_and_ends(tenant):
    task = durable(tenant, "large").task(order("result", 2 * MIB))
    url, stored = only_part(task)["url"], Artifact.objects.get(task_id=task["id"]).body
    assert "/files/" not in stored
    name, expires, signature = url.rsplit(".", 2)
    assert anyone.get(f"{name}.{int(expires) + 1}.{signature}").status_code == 404
    expired = links.signed(json.loads(stored), int(time.time()) - 1)
    assert anyone.get(expired["parts"][0]["url"]).status_code == 404
    path = tenant.platform.data_dir / "storage" / StoredFile.objects.get(task_id=task["id"]).path
    assert path.exists()
    control.purge(Task.objects.filter(id=task["id"]))
    assert (anyone.get(url).status_code, path.exists()) == (404, False)


def test_a_caller_cannot_have_a_link_made_for_anothers_file(tenant):
    task = durable(tenant, "large").task(order("result", 2 * MIB))
    name = only_part(task)["url"].split("/")[-1].split(".")[0]
    echoed = tenant.caller("tests.handlers.basic:echo").send([{"url": f"a2a-file:{name}"}])["task"]
    assert anyone.get(only_part(echoed)["url"]).status_code == 404


@pytest.mark.parametrize("how", ["iterator", "stream"])
def test_a_long_artifact_passes_through_in_bounded_memory(platform, tenant, how):
    def peak():
        servers = psutil.Process(platform.webs[0].pid).children()
        return [int(open(f"/proc/{p.pid}/status").read().split("VmHWM:")[1].split()[0]) * 1024 for p in servers]

    before, size, times = peak(), 300_000, 500
    task = durable(tenant, "large").task(order(how, size, times=times))
    got, expected = hashlib.sha1(), hashlib.sha1()
    with anyone.stream("GET", only_part(task)["url"]) as response:
        for piece in response.iter_bytes():
            got.update(piece)
    for _ in range(times):
        expected.update(pattern(size))
    assert got.digest() == expected.digest()
    assert max(after - earlier for after, earlier in zip(peak(), before, strict=True)) < size * times / 3
    control.purge(Task.objects.filter(id=task["id"]))


def test_a_large_step_result_is_replayed_from_storage(tenant):
    agent = durable(tenant, "large")
    task_id = agent.task(order("step", 2 * MIB))["id"]
    entry = JournalEntry.objects.get(task_id=task_id, kind="step")
    assert entry.file and not entry.value
    assert text_of(agent.task("yes", taskId=task_id)) == "True"


def test_a_parent_reads_and_passes_on_its_childs_file(tenant):
    child = tenant.agent("tests.handlers.durable:large")
    task = durable(tenant, "reads_child").task([{"text": child.slug}, *order("result", 3 * MIB)])
    length, file = task["artifacts"][0]["parts"]
    assert control.purge(Task.objects.filter(parent_id=task["id"])) == 1
    assert int(length["text"]) == len(anyone.get(file["url"]).content) == 3 * MIB


@pytest.mark.cluster
def test_a_node_with_storage_of_its_own_is_not_ready_and_says_why(platform, tmp_path):
    stray = platform._web(free_port())
    stray.env = platform.env | {"A2A_DATA_DIR": str(tmp_path)}
    stray.start()
    try:
        assert eventually(lambda: "A2A_DATA_DIR" in anyone.get(f"{stray.url}/readyz").text)
        assert anyone.get(f"{stray.url}/readyz").status_code == 503
    finally:
        stray.kill()


@pytest.mark.once
def test_files_can_live_in_a_bucket(launch):
    import boto3
    from moto.server import ThreadedMotoServer

    port = free_port()
    server = ThreadedMotoServer("127.0.0.1", port, verbose=False)
    server.start()
    try:
        endpoint = f"http://127.0.0.1:{port}"
        s3 = boto3.client("s3", "us-east-1", endpoint_url=endpoint, aws_access_key_id="a", aws_secret_access_key="b")
        s3.create_bucket(Bucket="files")
        keys = {"AWS_ACCESS_KEY_ID": "a", "AWS_SECRET_ACCESS_KEY": "b", "AWS_EC2_METADATA_DISABLED": "true"}
        installation = launch({"A2A_S3_BUCKET": "files", "A2A_S3_ENDPOINT": endpoint, **keys})
        url = only_part(durable(installation.tenant(), "large").task(order("result", 2 * MIB)))["url"]
        assert anyone.get(url, headers={"Range": "bytes=1000-1999"}).content == pattern(2000)[1000:]
        assert 2 * MIB in [item["Size"] for item in s3.list_objects(Bucket="files")["Contents"]]
        installation.wait_ready()
        installation.kill()
    finally:
        server.stop()


def test_members_see_no_file_reference_or_callback_secret(tenant):
    child = tenant.agent("tests.handlers.durable:large")
    callback = f"http://127.0.0.1:{free_port()}/callbacks/{'0' * 12}/{'a' * 24}/hush-hush"
    push = {"taskPushNotificationConfig": {"url": callback}}
    task = durable(tenant, "reads_child").send([{"text": child.slug}, *order("result", 2 * MIB)], push)["task"]
    reference = json.loads(Artifact.objects.get(task_id=task["id"]).body)["parts"][1]["url"]
    journal = tenant.api.get(f"tasks/{task['id']}/journal/").text
    assert "a2a-file:[hidden]" in journal and reference not in journal
    attempts = eventually(lambda: tenant.api.get("webhook-attempts/").json()["results"])
    assert attempts[0]["url"] == callback.partition("callbacks")[0] + "…"
