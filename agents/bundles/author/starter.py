"""The project that `init` writes."""

FILES = {
    "agent.py": """\
from a2a_platform.sdk import Run, agent


def count_words(text: str) -> int:
    return len(text.split())


@agent(name="Word counter", description="Counts the words in a message.")
async def main(run: Run) -> str:
    # A step's result is kept, so it does not run again after a crash or a wait. Code outside a step does.
    words = await run.step("count", count_words, run.message.text)
    run.log.info("Counted %d words", words)
    return f"You sent {words} word{'' if words == 1 else 's'}: {run.message.text}"
""",
    "test_agent.py": """\
import asyncio

from a2a_platform.sdk.testing import run_with_crashes
from agent import main


def test_it_counts_words_even_if_it_crashes():
    result = asyncio.run(run_with_crashes(main, "one two three"))
    assert result.text == "You sent 3 words: one two three"
""",
    "requirements.txt": "# The packages that agent.py imports, one per line. The platform provides a2a_platform.sdk.\n",
    ".gitignore": """\
# `a2a-platform deploy` leaves these out too.
.env
.venv/
.data/
__pycache__/
.pytest_cache/
a2a-files/
""",
}
