import pytest

from a2a_platform.sdk import TaskState
from a2a_platform.sdk.testing import NO_ANSWER, run_agent, run_with_crashes
from examples.expenses import expenses

pytestmark = pytest.mark.once


async def test_an_approved_claim_is_paid_after_three_days_whenever_it_crashes():
    result = await run_with_crashes(expenses, "taxi 23.50\nlunch: 12", answers=["yes", {"approved": True}])
    assert result.text.startswith("- taxi: 23.50\n- lunch: 12\n\nPaid 35.50")
    assert (result.elapsed, len(result.questions)) == (3 * 86400, 2)


async def test_a_claim_can_be_unreadable_or_never_approved():
    assert (await run_agent(expenses, "some money")).state == TaskState.REJECTED
    assert "within a week" in (await run_agent(expenses, "taxi 5", answers=[NO_ANSWER])).text
