from tests.chaos.storm import Storm
from tests.conftest import SHAPE


def test_tasks_streams_and_webhooks_survive_one_of_each_fault():
    assert Storm(SHAPE, seed=1, tasks=100, rounds=1).run()["tasks"] == 100
