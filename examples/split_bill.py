"""An agent that asks a question. The answer may come days and several restarts later."""

import re
from decimal import Decimal

from a2a_platform.sdk import Rejected, Run, agent


@agent(name="Bill splitter", description="Splits a bill to the cent.", input_modes=["text/plain"])
async def split_bill(run: Run) -> str:
    numbers = re.findall(r"-?\.?\d(?:[\d.,]*\d)?", run.message.text)
    if len(numbers) != 1 or not re.fullmatch(r"(\d{1,12}|\d{1,3}(,\d{3}){1,3})(\.\d\d?)?", numbers[0]):
        raise Rejected("Give one amount, such as: Dinner came to 84.50")
    total = Decimal(numbers[0].replace(",", ""))

    people: list[str] = []
    while not people:
        answer = await run.ask(f"Who shares the {total:.2f}? Separate the names with commas.")
        people = [name.strip() for name in re.split(r",|\sand\s", answer.text) if name.strip()]

    each, left_over = divmod(int(total * 100), len(people))
    shares = [Decimal(each + (place < left_over)) / 100 for place in range(len(people))]
    return "\n".join(f"{name}: {share:.2f}" for name, share in zip(people, shares, strict=True))
