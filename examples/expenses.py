"""An expense claim that needs an approval, then waits three days for the payment run."""

import re
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal

from a2a_platform.sdk import Rejected, Run, agent, current_step

APPROVAL = {"type": "object", "properties": {"approved": {"type": "boolean"}}, "required": ["approved"]}


@dataclass
class Claim:
    items: dict[str, Decimal]

    @property
    def total(self) -> Decimal:
        return sum(self.items.values(), Decimal(0))


def read_claim(text: str) -> Claim:
    items: dict[str, Decimal] = {}
    for line in filter(str.strip, text.splitlines()):
        match = re.fullmatch(r"(.+?)[:\s]+(\d+(?:\.\d\d)?)", line.strip())
        if not match:
            raise Rejected(f"I cannot read “{line}”. Write one item a line, as in “taxi 23.50”.")
        items[match[1]] = items.get(match[1], Decimal(0)) + Decimal(match[2])
    return Claim(items)


def book(claim: Claim) -> str:
    """Where a real agent would call its ledger, passing this key so that a repeat books nothing twice."""
    return f"{claim.total}-{current_step().idempotency_key[-8:]}"


@agent(name="Expenses", description="Files an expense claim.", input_modes=["text/plain"])
async def expenses(run: Run) -> str:
    claim = await run.step("read claim", read_claim, run.message.text)
    try:
        answer = await run.ask(f"Approve a claim of {claim.total}?", schema=APPROVAL, timeout=timedelta(days=7))
    except TimeoutError:
        return "Nobody approved the claim within a week."
    if not answer.data["approved"]:
        return "Not filed."
    reference = await run.step("book", book, claim, retries=3)
    await run.status("Waiting for the payment run")
    await run.sleep(timedelta(days=3))
    async with run.stream(name="report.md", media_type="text/markdown") as out:
        for item, amount in claim.items.items():
            await out.write(f"- {item}: {amount}\n")
    return f"Paid {claim.total}, under reference {reference}."
