"""Prints DBOS's steps per second, for 32 workflows at a time and for one: the better of its async and plain forms."""

import asyncio
import json
import sys
from concurrent.futures import ThreadPoolExecutor

from dbos import DBOS

from benchmarks.kit.load import timed

url, steps, seconds = sys.argv[1].replace("postgres:", "postgresql:"), int(sys.argv[2]), float(sys.argv[3])
DBOS(config={"name": "benchmark", "system_database_url": url, "log_level": "ERROR", "enable_otlp": False})


@DBOS.step()
async def double_async(number: int) -> int:
    return 2 * number


@DBOS.workflow()
async def total_async() -> int:
    return sum([await double_async(number) for number in range(steps)])


@DBOS.step()
def double(number: int) -> int:
    return 2 * number


@DBOS.workflow()
def total() -> int:
    return sum(double(number) for number in range(steps))


async def main() -> list[float]:
    threads = ThreadPoolExecutor(32)

    async def as_async() -> None:
        assert await total_async() == steps * (steps - 1)

    async def as_plain() -> None:
        assert await asyncio.wrap_future(threads.submit(total)) == steps * (steps - 1)

    return [
        max([(await timed(once, clients, seconds)).per_second * steps for once in (as_async, as_plain)])
        for clients in (32, 1)
    ]


DBOS.launch()
print(json.dumps(asyncio.run(main())), flush=True)
DBOS.destroy()
