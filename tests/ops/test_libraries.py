"""What we assume of libraries and servers that would ignore a mistake in silence."""

import pytest
from celery.app.defaults import SETTING_KEYS
from django.conf import settings
from django.db import connection
from drf_spectacular.settings import SPECTACULAR_DEFAULTS
from kombu.transport.redis import Channel
from oauth2_provider.settings import DEFAULTS as OAUTH_DEFAULTS
from rest_framework.settings import DEFAULTS as API_DEFAULTS


@pytest.mark.once
def test_each_library_knows_the_settings_that_we_give_it():
    celery = {name.removeprefix("CELERY_").lower() for name in dir(settings) if name.startswith("CELERY_")}
    assert len(celery) > 10
    assert celery - SETTING_KEYS == set()
    assert settings.OAUTH2_PROVIDER.keys() - OAUTH_DEFAULTS.keys() == set()
    assert settings.REST_FRAMEWORK.keys() - API_DEFAULTS.keys() == set()
    assert settings.SPECTACULAR_SETTINGS.keys() - SPECTACULAR_DEFAULTS.keys() == set()
    # The connection reads `max_retries`, and its channel the rest.
    assert settings.CELERY_BROKER_TRANSPORT_OPTIONS.keys() - {*Channel.from_transport_options} == {"max_retries"}


def test_a_commit_is_on_disk_before_it_is_answered(database):
    wanted = {
        "sqlite": {"PRAGMA journal_mode": "wal", "PRAGMA synchronous": 2, "PRAGMA foreign_keys": 1},
        "postgresql": {"SHOW synchronous_commit": "on", "SHOW transaction_isolation": "read committed"},
    }[connection.vendor]
    with connection.cursor() as cursor:
        assert {question: cursor.execute(question).fetchone()[0] for question in wanted} == wanted
