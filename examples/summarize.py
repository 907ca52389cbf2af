"""An agent that streams: it picks out the sentences that carry a text."""

import re
from collections import Counter

from a2a_platform.sdk import Rejected, Run, agent


@agent(name="Summarizer", description="Streams the key sentences of a text.", input_modes=["text/plain"])
async def summarize(run: Run) -> None:
    if not run.message.text.strip():
        raise Rejected("Send the text to summarize.")
    await run.status("Reading")
    sentences = await run.step("choose sentences", key_sentences, run.message.text)
    async with run.stream(name="summary.md", media_type="text/markdown") as summary:
        for sentence in sentences:
            await summary.write(f"- {sentence}\n")


def key_sentences(text: str) -> list[str]:
    """The third of the sentences, at most ten, whose words the rest of the text repeats most."""
    sentences = [" ".join(piece.split()) for piece in re.split(r"(?<=[.!?])\s+|\n\s*\n", text) if piece.strip()]
    # In most languages the shortest words are the ones that mean least.
    words = [{word for word in re.findall(r"\w+", sentence.lower()) if len(word) > 3} for sentence in sentences]
    uses = Counter(word for found in words for word in found)
    scores = [sum(uses[word] - 1 for word in found) / (len(found) + 1) for found in words]
    ranked = sorted(range(len(sentences)), key=lambda index: -scores[index])
    return [sentences[index] for index in sorted(ranked[: min(10, (len(sentences) + 2) // 3)])]
