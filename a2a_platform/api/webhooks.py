"""Webhook attempts, and the tenant's webhook settings."""

from typing import Any

from django.urls import path
from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from a2a_platform.api.base import ModelSerializer, Serializer, TenantView, TenantViewSet, TimeFilter, routes
from a2a_platform.tenants.models import Role
from tasks.push import attempts, settings
from tasks.push.models import Attempt, Outcome


class WebhookAttemptSerializer(ModelSerializer):
    task_id = serializers.CharField()
    config_id = serializers.CharField(source="config_name")

    class Meta:
        model = Attempt
        fields = [
            *["id", "task_id", "config_id", "url", "event_id", "kind", "first_event", "last_event"],
            *["number", "manual", "at", "duration_ms", "status", "error", "outcome"],
        ]


class AttemptFilter(filters.FilterSet):
    taskId = filters.UUIDFilter(method="of_task")
    configId = filters.CharFilter("config_name")
    outcome = filters.ChoiceFilter(choices=Outcome.choices)
    since = TimeFilter("at", "gte")

    def of_task(self, queryset: Any, name: str, value: object) -> Any:
        return queryset.filter(task_id=str(value))


class WebhookAttempts(mixins.ListModelMixin, mixins.RetrieveModelMixin, TenantViewSet):
    """Every call to a receiver in the last 30 days."""

    queryset = Attempt.objects.all()
    serializer_class = WebhookAttemptSerializer
    filterset_class = AttemptFilter
    ordering = ("-at", "-id")

    @extend_schema(request=None, responses={201: WebhookAttemptSerializer})
    @action(detail=True, methods=["post"])
    def resend(self, request: Request, **kwargs: Any) -> Response:
        """Make the same call again, now. The answer is the new attempt."""
        return Response(WebhookAttemptSerializer(attempts.resend(self.actor, self.get_object())).data, 201)


def _hosts(source: str) -> serializers.ListField:
    return serializers.ListField(source=source, child=serializers.CharField(max_length=255))


class WebhookSettingsSerializer(Serializer):
    domains = _hosts("webhook_domains")
    require_challenge = serializers.BooleanField(source="webhook_require_challenge")
    certificate = serializers.CharField(source="webhook_certificate", allow_blank=True)
    certificate_key = serializers.CharField(source="webhook_certificate_key", write_only=True)
    certificate_hosts = _hosts("webhook_certificate_hosts")


class WebhookSettings(TenantView):
    """Where the tenant's webhooks may go, and its certificate for mutual TLS."""

    serializer_class = WebhookSettingsSerializer
    write_role = Role.OWNER

    def get(self, request: Request, **kwargs: Any) -> Response:
        return Response(WebhookSettingsSerializer(self.tenant).data)

    def patch(self, request: Request, **kwargs: Any) -> Response:
        settings.update(self.actor, self.tenant, **self.valid(partial=True))
        return self.get(request)


urlpatterns = [*routes({"webhook-attempts": WebhookAttempts}), path("webhook-settings/", WebhookSettings.as_view())]
