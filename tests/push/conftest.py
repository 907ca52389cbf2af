import pytest

from tests.push.receiver import Receiver


@pytest.fixture
def receivers():
    """Starts receivers, and closes them after the test."""
    started = []

    def start(*arguments, **options):
        started.append(Receiver(*arguments, **options))
        return started[-1]

    yield start
    for receiver in started:
        receiver.close()


@pytest.fixture
def receiver(receivers):
    return receivers()


@pytest.fixture
def done(tenant):
    return tenant.caller("tests.handlers.push:done")


@pytest.fixture
def asker(tenant):
    return tenant.caller("tests.handlers.push:asker")


@pytest.fixture
def writer(tenant):
    return tenant.caller("tests.handlers.push:writer")
