"""The compiled catalogue is committed, so that no installation needs gettext. These keep it whole and current."""

import gettext
import shutil
import subprocess

import pytest
from django.conf import settings

from tests.console.member import Member, words

pytestmark = pytest.mark.once

CATALOGUE = settings.LOCALE_PATHS[0] / "ko/LC_MESSAGES/django"


def test_the_console_and_the_public_pages_speak_korean(tenant, owner):
    korean = {"Accept-Language": "ko-KR,ko;q=0.9"}
    assert words(Member(tenant).page("/accounts/signin/", headers=korean).h1) == "로그인"
    callback = "https://app.example.com/"
    app = tenant.client(name="Portal", redirectUris=[callback])
    asking = {"response_type": "code", "client_id": app["clientId"], "redirect_uri": callback}
    asking |= {"code_challenge": "a" * 43, "code_challenge_method": "S256"}
    assert "Portal 앱이 나를 대신하도록 허용할까요?" in words(
        owner.page("/oauth/authorize/", params=asking, headers=korean)
    )
    switched = owner.act("/admin/language/", {"language": "ko", "next": f"{owner.base}agents/"})
    assert (switched.html["lang"], words(switched.h1)) == ("ko", "에이전트")


@pytest.mark.skipif(not shutil.which("xgettext"), reason="gettext is not installed")
def test_every_text_is_translated_and_compiled(platform, tmp_path):
    for folder in ("a2a_platform", "agents", "tasks", "templates"):
        shutil.copytree(
            platform.cwd / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__", "migrations")
        )
    # Run from the copy, so that it is the copy's catalogue which is brought up to date.
    shutil.copy(platform.cwd / "manage.py", tmp_path)
    for command in (["makemessages", "-l", "ko", "--no-location", "--no-obsolete"], ["compilemessages"]):
        subprocess.run([platform.program[0], "manage.py", *command], cwd=tmp_path, env=platform.env, check=True)
    fresh = tmp_path / CATALOGUE.relative_to(platform.cwd)
    for kind in ("--untranslated", "--only-fuzzy"):
        assert subprocess.check_output(["msgattrib", kind, f"{fresh}.po"], text=True) == "", "See docs/console.md."

    def messages(path):
        with open(f"{path}.mo", "rb") as file:
            return {source: text for source, text in gettext.GNUTranslations(file)._catalog.items() if source}

    assert messages(fresh).items() <= messages(CATALOGUE).items()
