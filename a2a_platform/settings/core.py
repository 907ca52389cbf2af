"""Django itself, and the servers behind each shape."""

import os
from pathlib import Path

import dj_database_url

from a2a_platform.operations import data_folder
from a2a_platform.protocol.json import MAX_BODY_BYTES
from a2a_platform.settings.console import CONSOLE_APPS, CONSOLE_MIDDLEWARE
from a2a_platform.settings.environment import A2A_CLUSTER, DATABASE_URL, REDIS_URL, listed
from a2a_platform.settings.identity import IDENTITY_MIDDLEWARE

SECRET_KEY = os.environ.get("A2A_SECRET_KEY", "").strip() or data_folder.secret_key()
SECRET_KEY_FALLBACKS = listed("A2A_SECRET_KEY_FALLBACKS")

# Tenants bring host names of their own, and no advertised URL is taken from the Host header.
ALLOWED_HOSTS = ["*"]

ROOT_URLCONF = "a2a_platform.urls"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = "UTC"

# Served straight from the installed packages, so there is no collectstatic step.
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True

# The server refuses larger bodies before Django sees them.
DATA_UPLOAD_MAX_MEMORY_SIZE = MAX_BODY_BYTES

INSTALLED_APPS = [
    *CONSOLE_APPS,
    "a2a_platform",
    "a2a_platform.tenants",
    "agents",
    "agents.bundles",
    "tasks",
    "tasks.push",
    "tasks.usage",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_filters",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "oauth2_provider",
    "rest_framework",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    *CONSOLE_MIDDLEWARE,
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    *IDENTITY_MIDDLEWARE,
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]

_PACKAGE = Path(__file__).resolve().parent.parent
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        # A wheel carries the checkout's templates/ inside the package. Named here, it comes before the admin's own.
        "DIRS": [(_PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent) / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]

if REDIS_URL.startswith("rediss:"):
    # Unlike redis-py, Celery would accept any certificate.
    CELERY_BROKER_USE_SSL = {"ssl_cert_reqs": "required", "ssl_check_hostname": True}

if A2A_CLUSTER:
    # Every thread that uses the database belongs to a small pool, and keeps its connection.
    _database = dj_database_url.parse(DATABASE_URL, conn_max_age=None, conn_health_checks=True)
    _given = _database.get("OPTIONS", {})
    _database["OPTIONS"] = {
        "application_name": "a2a-platform",
        "connect_timeout": 5,
        # A database host that vanishes without a reset is noticed within ten seconds.
        "keepalives_idle": 4,
        "keepalives_interval": 2,
        "keepalives_count": 3,
        "tcp_user_timeout": 10_000,
        "prepare_threshold": 0,
        **_given,
        # Shorter than a lease, so that a frozen worker's row locks go before its tasks are taken over.
        "options": f"-c idle_in_transaction_session_timeout=5s {_given.get('options', '')}".strip(),
    }
    DATABASES = {"default": _database}
else:
    DATABASES = {
        "default": {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": str(data_folder.database()),
            "CONN_MAX_AGE": None,
            "OPTIONS": {
                "transaction_mode": "IMMEDIATE",
                "timeout": 20,
                "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA fullfsync=ON",
            },
        }
    }
