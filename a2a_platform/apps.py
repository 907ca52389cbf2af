from django.apps import AppConfig
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from a2a_platform.telemetry import traces


class PlatformConfig(AppConfig):
    name = "a2a_platform"

    def ready(self) -> None:
        from a2a_platform.operations import checks  # noqa: F401  Importing registers them.

        if settings.A2A_TRACING:
            try:
                traces.enable()
            except ImportError:
                raise ImproperlyConfigured("An OTLP endpoint is set, which needs the package's `otel` extra.") from None
