"""The pages outside the console, in Chromium, under their content security policy."""

from urllib.parse import urlencode

import pytest
from playwright.async_api import async_playwright, expect

from tests.harness.processes import program
from tests.tenants.people import PASSWORD, unique


@pytest.mark.once
async def test_end_users_join_sign_on_and_consent(platform, tenant, agent, provider):
    tenant.api.put("identity-provider/", json=provider.settings(admitsEndUsers=True))
    provider.person = {"sub": "ann", "name": "Ann <i>"}
    # Any page on another origin will do for the app's.
    back = f"{provider.url}/keys"
    client = tenant.client(agent, name="Portal", redirectUris=[back])
    query = {"client_id": client["clientId"], "response_type": "code"}
    query |= {"code_challenge": "a" * 43, "code_challenge_method": "S256"}
    invitation = tenant.api.post("invitations/", json={"role": ""}).json()["url"]

    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=program("chromium", "chromium-browser"))
        page, complaints = await browser.new_page(), []
        page.on("console", lambda line: "Content Security Policy" in line.text and complaints.append(line.text))

        await page.goto(invitation)
        await page.get_by_label("Username").fill(username := unique())
        for label in ("Password", "Password confirmation"):
            await page.get_by_label(label, exact=True).fill(PASSWORD)
        await page.get_by_role("button", name="Create an account").click()
        await page.goto(f"{platform.url}/oauth/authorize/?{urlencode(query)}")
        await expect(page.get_by_text(f"Signed in as {username}")).to_be_visible()

        await page.get_by_role("button", name="Sign out").click()
        await page.get_by_role("link", name=f"Single sign-on for {tenant.slug}").click()
        await expect(page.get_by_text("Signed in as Ann <i>")).to_be_visible()
        await page.get_by_role("button", name="Allow").click()
        await page.wait_for_url(f"{back}?code=*")
        await browser.close()
    assert complaints == []
