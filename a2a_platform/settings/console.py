"""The console."""

from pathlib import Path

# The second holds Django's templates for form widgets, which FORM_RENDERER looks up beside ours.
CONSOLE_APPS = ["a2a_platform.console", "django.forms"]
CONSOLE_MIDDLEWARE = ["django.middleware.locale.LocaleMiddleware"]

FORM_RENDERER = "django.forms.renderers.TemplatesSetting"
# A card may have 500 skills, each with eight inputs.
DATA_UPLOAD_MAX_NUMBER_FIELDS = 5000

LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("ko", "한국어")]
LANGUAGE_COOKIE_AGE = 365 * 24 * 3600
LOCALE_PATHS = [Path(__file__).resolve().parent.parent / "console" / "locale"]
