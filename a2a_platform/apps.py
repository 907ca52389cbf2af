from django.apps import AppConfig
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db.models.signals import pre_migrate

from a2a_platform.telemetry import traces


class PlatformConfig(AppConfig):
    name = "a2a_platform"

    def ready(self) -> None:
        from a2a_platform.operations import checks  # Importing registers them.

        pre_migrate.connect(checks.require_unicode, dispatch_uid="a2a.require_unicode")
        if settings.A2A_TRACING:
            try:
                traces.enable()
            except ImportError:
                raise ImproperlyConfigured("An OTLP endpoint is set, which needs the package's `otel` extra.") from None
