"""The console in Chromium, under its real Content-Security-Policy."""

import base64

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.console.member import link_for, new_user
from tests.harness import Caller
from tests.harness.processes import program

pytestmark = pytest.mark.once

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"
# A GIF of one pixel.
PIXEL = base64.b64decode("R0lGODlhAQABAIAAAP8AAAAAACwAAAAAAQABAAACAkQBADs=")


@pytest.fixture(scope="module")
def browser():
    chromium = program("chromium", "chromium-browser")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser, tenant):
    """Signed in as a developer. Any error in the browser's console fails the test."""
    with browser.new_context(base_url=f"{tenant.platform.url}/admin/tenants/{tenant.slug}/") as context:
        context.grant_permissions(["clipboard-read", "clipboard-write"])
        errors = []
        context.on("console", lambda message: message.type == "error" and errors.append(message.text))
        context.on("weberror", lambda error: errors.append(error.error))
        page = context.new_page()
        page.goto(link_for(new_user(tenant, "developer")))
        yield page
    assert errors == []


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("link", name=name).first.click()


def say(page, text):
    page.get_by_label("Message").fill(text)
    page.keyboard.press("Enter")


def test_from_an_empty_tenant_to_a_conversation_on_the_timeline(page, tenant):
    follow(page, "New agent")
    follow(page, "Installed code")
    page.get_by_label("Slug").fill("expenses")
    page.get_by_label("Handler").select_option("tests.handlers.console:expenses")
    press(page, "Register")

    follow(page, "Card")
    page.get_by_label("Icon URL").fill("nowhere")
    expect(page.locator("#id_iconUrl_error")).to_contain_text("http or https URL")
    page.get_by_label("Icon URL").clear()
    press(page, "Add a skill")
    skill = {
        "ID": "file",
        "Name": "File a claim",
        "Description": "Files it.",
        "Tags": "money",
        "Examples": "My hotel bill",
    }
    for label, value in skill.items():
        page.locator(".entry").nth(1).get_by_label(label, exact=True).fill(value)
    page.locator(".entry").first.get_by_role("button", name="Remove").click()
    expect(page.locator(".preview")).to_contain_text('"name": "File a claim"')
    press(page, "Save")
    expect(page.get_by_role("status")).to_have_text("Saved as revision 2.")
    card = tenant.platform.http.get(f"{tenant.url}/expenses/.well-known/agent-card.json").json()
    assert [skill["id"] for skill in card["skills"]] == ["file"]

    follow(page, "Overview")
    follow(page, "New client")
    page.get_by_label("Name", exact=True).fill("Portal")
    press(page, "Create")
    page.locator("#client-secret").get_by_role("button").click()
    expect(page.locator("#client-secret")).to_contain_text("Copied")
    credentials = (page.locator("#client-id code").inner_text(), page.evaluate("navigator.clipboard.readText()"))
    token = tenant.platform.http.post("/oauth/token/", data={"grant_type": "client_credentials"}, auth=credentials)
    caller = Caller(f"{tenant.url}/expenses", {"Authorization": f"Bearer {token.json()['access_token']}"})
    assert caller.send("A taxi")["task"]["status"]["state"] == "TASK_STATE_INPUT_REQUIRED"
    page.reload()
    assert credentials[1] not in page.content() and len(tenant.api.get("clients/").json()["results"]) == 1

    follow(page, "Playground")
    press(page, "My hotel bill")
    expect(page.locator(".question")).to_contain_text("Shall I file it?")
    say(page, "yes")
    expect(page.locator("#conversation .badge")).to_have_text("Completed")
    report = "Filed as EXP-2041. It will be paid on Friday."
    expect(page.locator(".bubble .written")).to_have_text(
        ["My hotel bill", "That is €379.50 at Hotel Namsan. Shall I file it?", "yes", report]
    )
    page.get_by_role("tab", name="Conversation").press("ArrowRight")
    assert page.locator("#frames summary:visible", has_text="artifactUpdate").count() > 2

    follow(page, "Tasks")
    page.get_by_role("row").filter(has_text="My hotel bill").get_by_role("link").click()
    expect(page.locator(".timeline > li")).to_contain_text(
        ["My hotel bill", "Shall I file it?", "yes", report, "Completed"]
    )


def test_files_images_data_and_markup_in_the_playground(page, tenant):
    skill = {"id": "a", "name": MARKUP, "description": MARKUP, "tags": [MARKUP], "examples": [MARKUP]}
    agent = tenant.agent("tests.handlers.basic:echo", card={"name": MARKUP, "description": MARKUP, "skills": [skill]})
    page.goto("playground/")
    page.locator("#files").set_input_files({"name": "dot.gif", "mimeType": "image/gif", "buffer": PIXEL})
    press(page, "Data")
    page.get_by_label("JSON data").fill('{"n": 1}')
    say(page, MARKUP)
    answer = page.locator(".bubble:not(.mine)")
    expect(answer.locator(".written")).to_have_text(MARKUP)
    expect(answer.locator("pre")).to_have_text('{ "n": 1 }')
    expect(answer.locator("canvas")).to_have_js_property("width", 1)
    with page.expect_download() as download:
        answer.get_by_role("link", name="dot.gif").click()
    assert download.value.path().read_bytes() == PIXEL

    page.locator("#conversation").get_by_role("link", name="Timeline").click()
    expect(page.locator(".timeline img").first).to_have_js_property("naturalWidth", 1)
    for path in (
        page.url,
        f"{page.url}context/",
        "tasks/",
        "agents/",
        f"agents/{agent.slug}/",
        f"agents/{agent.slug}/card/",
    ):
        page.goto(path)
        assert MARKUP[:20] in page.locator("main").inner_text() and not page.locator("main b").count()


def test_text_shows_as_it_streams_and_the_timeline_follows_a_cancel(page, tenant):
    tenant.agent("tests.handlers.console:drip")
    page.goto("playground/")
    say(page, "go")
    expect(page.locator(".bubble:not(.mine)")).to_have_text("first")
    timeline = page.context.new_page()
    timeline.goto(page.get_by_role("link", name="Timeline").get_attribute("href"))
    expect(timeline.locator("h1")).to_contain_text("Working")
    press(page, "Cancel the task")
    expect(page.locator("#conversation .badge")).to_have_text("Canceled")
    expect(timeline.locator("h1")).to_contain_text("Canceled")


def test_a_broken_stream_resumes_with_nothing_lost_or_doubled(page, tenant):
    def cut_short(route):
        response = route.fetch()
        route.fulfill(response=response, body="\n\n".join(response.text().split("\n\n")[:4]) + "\n\nid: 99\ndata: {")

    agent = tenant.agent("tests.handlers.basic:count")
    page.route(agent.url, cut_short, times=1)
    page.goto("playground/")
    press(page, "Data")
    page.get_by_label("JSON data").fill('{"chunks": 8, "pause": 0.02}')
    press(page, "Send")
    expect(page.locator("#conversation .badge")).to_have_text("Completed")
    expect(page.locator(".bubble:not(.mine) .written")).to_have_text("0 1 2 3 4 5 6 7")
    expect(page.locator("#frames summary", has_text="SubscribeToTask")).to_have_count(1)


def test_a_refused_message_is_given_back(page, tenant):
    tenant.agent("tests.handlers.console:data_only")
    page.goto("playground/")
    say(page, "words")
    expect(page.locator(".problem")).to_contain_text("does not take text/plain")
    expect(page.get_by_label("Message")).to_have_value("words")


def test_a_connection_test_a_confirmation_the_theme_and_a_narrow_screen(page, tenant):
    agent = tenant.agent("tests.handlers.basic:echo", access="public")
    page.goto("new-agent/remote/")
    page.get_by_label("URL", exact=True).fill(agent.url)
    press(page, "Test connection")
    expect(page.locator("output.success")).to_contain_text("Echo")

    page.goto(f"agents/{agent.slug}/")
    page.get_by_role("button", name="Pause").press("Enter")
    page.get_by_role("dialog").get_by_role("button", name="Pause").press("Enter")
    expect(page.locator("h1")).to_contain_text("Paused")

    press(page, "Switch between light and dark")
    page.set_viewport_size({"width": 360, "height": 700})
    page.reload()
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    press(page, "Menu")
    follow(page, "Clients")
    expect(page.locator("h1")).to_have_text("Clients")
