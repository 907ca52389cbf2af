import asyncio

import pytest

from a2a_platform.db.batch import Batcher

pytestmark = pytest.mark.once


async def test_calls_that_arrive_together_share_a_batch_and_a_bad_one_fails_alone():
    batches = []

    def invert(numbers):
        batches.append(numbers)
        return [1 / number for number in numbers]

    batcher = Batcher.in_thread(invert)
    assert await asyncio.gather(*map(batcher, [1, 2, 4])) == [1, 0.5, 0.25]
    assert batches == [[1, 2, 4]]
    first, bad, last = await asyncio.gather(*map(batcher, [1, 0, 2]), return_exceptions=True)
    assert (first, type(bad), last) == (1, ZeroDivisionError, 0.5)
