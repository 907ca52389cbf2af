"""Agents that give the console something to show."""

import asyncio

from a2a_platform.sdk import agent, current_step


async def read_receipt():
    await asyncio.sleep(0.08)
    return {"merchant": "Hotel Namsan", "total": 412.5}


async def exchange_rate():
    await asyncio.sleep(0.03)
    if current_step().attempt < 2:
        raise ConnectionError("The rates service did not answer.")
    return 0.92


async def file_claim():
    await asyncio.sleep(0.12)
    return "EXP-2041"


@agent(name="Expenses", description="Files an expense claim from a receipt.", input_modes=["text/plain", "image/*"])
async def expenses(run):
    receipt = await run.step("read receipt", read_receipt)
    rate = await run.step("exchange rate", exchange_rate, retries=2, backoff=0.05)
    total = round(receipt["total"] * rate, 2)
    answer = await run.ask(f"That is €{total:.2f} at {receipt['merchant']}. Shall I file it?", timeout=3 * 86400)
    if not answer.text.lower().startswith("yes"):
        return "Not filed."
    claim = await run.step("file claim", file_claim)
    async with run.stream(name="report.md") as report:
        for word in ["Filed ", "as ", f"{claim}. ", "It ", "will ", "be ", "paid ", "on ", "Friday."]:
            await report.write(word)
            await asyncio.sleep(0.01)
    return {"claim": claim, "total": total, "currency": "EUR"}


@agent
async def payout(run):
    """Its second step fails until the agent has the secret BANK."""

    async def pay():
        return await run.secret("BANK") and "paid"

    first_task = await run.step("reserve", lambda: run.task_id)
    run.log.info("Reserved %s", run.message.text)
    await run.step("pay", pay)
    return first_task


@agent
async def delegate(run):
    """Calls the agent that the text names."""
    return (await run.call(run.message.text, "from the parent")).id


@agent(input_modes=["application/json"])
async def data_only(run):
    return "taken"


@agent
async def drip(run):
    """Streams one word, and then works until it is cancelled."""
    async with run.stream() as out:
        await out.write("first")
        await asyncio.sleep(100)
