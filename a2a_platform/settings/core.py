"""Django itself, and the servers behind each shape."""

import os
from pathlib import Path

import dj_database_url

from a2a_platform.settings.console import CONSOLE_APPS, CONSOLE_MIDDLEWARE
from a2a_platform.settings.environment import A2A_CLUSTER, A2A_DATA_DIR, DATABASE_URL
from a2a_platform.settings.identity import IDENTITY_MIDDLEWARE

SECRET_KEY = os.environ.get("A2A_SECRET_KEY", "")
ALLOWED_HOSTS = ["*"]
ROOT_URLCONF = "a2a_platform.urls"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = "UTC"
STATIC_URL = "/static/"

INSTALLED_APPS = [
    *CONSOLE_APPS,
    "a2a_platform",
    "a2a_platform.tenants",
    "agents",
    "tasks",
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
        # A wheel carries the checkout's templates/ inside the package, where APP_DIRS finds it.
        "DIRS": [_PACKAGE.parent / "templates"],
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

if A2A_CLUSTER:
    DATABASES = {"default": dj_database_url.parse(DATABASE_URL)}
else:
    DATABASES = {
        "default": {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": str(A2A_DATA_DIR / "db.sqlite3"),
            "OPTIONS": {
                "transaction_mode": "IMMEDIATE",
                "timeout": 20,
                "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
            },
        }
    }
