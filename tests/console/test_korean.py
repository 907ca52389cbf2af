"""The compiled catalogue is committed, so that no installation needs gettext. These keep it whole and current."""

import ast
import gettext
import shutil
import subprocess

import pytest
from django.conf import settings
from django.utils import translation

from a2a_platform.console import problems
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


def test_problems_with_cards_runtimes_and_uploads_are_in_korean(tenant, owner):
    owner.http.headers["Accept-Language"] = "ko"
    agent = tenant.agent("tests.handlers.tenants:echo")
    cases = [
        (f"agents/{agent.slug}/card/", {"iconUrl": "ftp://a.example/"}, None, "http 또는 https URL이어야"),
        ("new-agent/remote/", {"slug": "a", "url": "http://me:pw@127.0.0.1/"}, None, "자격 증명은 전용 입력란에"),
        ("upload/", {"slug": "a"}, {"bundle": ("a.zip", b"no zip")}, "zip 파일이 아니거나"),
    ]
    for path, changes, files, expected in cases:
        assert expected in words(owner.submit(path, changes, files=files, status=400))
    nested = "The agent's own card is not valid. name: Field required; "
    nested += "tags: List should have at least 1 item after validation, not 0"
    with translation.override("ko"):
        assert problems.translated(nested) == (
            "에이전트 자체 카드가 올바르지 않습니다. name: 필수 항목입니다; "
            "tags: 항목이 1개 이상이어야 합니다(현재 0개)"
        )
    assert problems.translated(nested) == nested


def test_every_refusal_about_an_agent_has_a_korean_wording(platform):
    refusals = ("ValueError", "InvalidParams", "Conflict", "ConfigError", "BadArchive", "BuildFailed")
    patterns = ("agents/*.py", "agents/runtimes/**/*.py", "tasks/oversight/*.py", "tasks/builds.py")
    patterns += tuple(f"agents/bundles/{name}.py" for name in ("archive", "builder", "config", "uploads"))
    texts = set()
    for path in (path for pattern in patterns for path in platform.cwd.glob(pattern)):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Call) and ast.unparse(node.func).endswith(refusals) and node.args:
                pieces = getattr(node.args[-1], "values", node.args[-1:])
                texts.add("".join(str(piece.value) if isinstance(piece, ast.Constant) else "{}" for piece in pieces))
    wordings = problems.wordings("ko")
    with translation.override("ko"):
        missing = [text for text in texts - wordings.keys() if " " in text and problems.translated(text) == text]
    assert len(texts) > 60 and missing == [], "Add them to a2a_platform/console/locale/ko/problems.toml."
    for english, wording in wordings.items():
        assert wording.format(*range(english.count("{}")))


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
