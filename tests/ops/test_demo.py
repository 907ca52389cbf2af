import json
import os
import pty
import re
import signal
import subprocess

import pytest

from examples.summarize import key_sentences
from tests.harness import Caller

pytestmark = pytest.mark.once


def printed(demo, pattern):
    return re.findall(pattern, demo.logs())


@pytest.fixture(scope="module")
def demo(launch_for_module):
    """On its second run, with no settings but the data folder."""
    unset = dict.fromkeys(["A2A_PUBLIC_URL", "A2A_SECRET_KEY", "A2A_AGENT_MODULES", "A2A_OUTBOUND_ALLOW"])
    installation = launch_for_module(unset, start=False)
    arguments = installation.webs[0].arguments
    arguments[arguments.index("up")] = "demo"
    window, terminal = pty.openpty()
    installation.webs[0].options["stdin"] = terminal
    process = installation.start().webs[0].popen
    # The first run ends as when its window is closed, which must not be taken for a rolling restart.
    os.close(window)
    process.send_signal(signal.SIGHUP)
    assert process.wait(60) == 0
    os.close(installation.webs[0].options.pop("stdin"))
    return installation.start()


@pytest.fixture(scope="module")
def splitter(demo):
    return Caller(f"{demo.url}/a2a/demo/bill-splitter", {"X-API-Key": printed(demo, r"X-API-Key: (\S+)'")[0]})


def test_the_curl_line_works_as_printed_and_a_second_run_adds_nothing(demo):
    first, second = printed(demo, r"curl .*")
    assert first == second
    assert demo.sql("SELECT count(*) FROM agents_revision") == [(2,)]
    output = subprocess.run(first, shell=True, capture_output=True, text=True, check=True).stdout
    events = [json.loads(line) for line in re.findall(r"^data:(.*)", output, re.MULTILINE)]
    chunks = [event["artifactUpdate"]["artifact"] for event in events if "artifactUpdate" in event]
    assert "".join(part["text"] for chunk in chunks for part in chunk["parts"]) == (
        "- Bees visit flowers for nectar.\n- Pollen lets flowers set fruit.\n"
    )
    assert events[-1]["statusUpdate"]["status"]["state"] == "TASK_STATE_COMPLETED"


def test_the_printed_link_opens_the_console_once(demo):
    link = printed(demo, r"http\S+/accounts/link/\S+")[-1]
    page = demo.http.get(link, follow_redirects=True)
    assert (page.status_code, page.url.path[:7]) == (200, "/admin/")
    assert demo.http.get(link).status_code == 404


def test_the_bill_splitter_asks_and_loses_no_cent(splitter):
    task = splitter.send("Dinner came to 1,000.")["task"]
    assert task["status"]["message"]["parts"][0]["text"].startswith("Who shares the 1000.00?")
    done = splitter.send("Ana, Bo and 철수", taskId=task["id"])["task"]
    assert done["artifacts"][0]["parts"][0]["text"] == "Ana: 333.34\nBo: 333.33\n철수: 333.33"


@pytest.mark.parametrize("text", ["Dinner", "84,50", "-5", "3 pizzas for 30", "1.005"])
def test_the_bill_splitter_does_not_guess_an_amount(splitter, text):
    assert splitter.send(text)["task"]["status"]["state"] == "TASK_STATE_REJECTED"


def test_a_lone_sentence_is_its_own_summary():
    assert key_sentences("Hi\nthere") == ["Hi there"]
