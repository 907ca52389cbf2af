"""What a tenant has used, and the export of its data."""

from django.http import StreamingHttpResponse
from django.urls import path
from django_filters import rest_framework as filters
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers, viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from a2a_platform.api.base import ModelSerializer, Serializer, TenantView
from tasks.usage import export, meter
from tasks.usage.models import Usage
from tasks.usage.standing import quota_use


class UsageSerializer(ModelSerializer):
    class Meta:
        model = Usage
        fields = ["day", "agent", "client_id", *meter.COUNTS]


class UsageFilter(filters.FilterSet):
    agent = filters.CharFilter()
    clientId = filters.CharFilter("client_id")
    since = filters.DateFilter("day", "gte")
    until = filters.DateFilter("day", "lte")


class DailyUsage(mixins.ListModelMixin, viewsets.ViewSetMixin, TenantView):
    """By agent, client and the UTC day on which each task began. It is up to a minute behind."""

    queryset = Usage.objects.all()
    serializer_class = UsageSerializer
    filterset_class = UsageFilter


class QuotaUseSerializer(Serializer):
    active_tasks = serializers.IntegerField(help_text="Queued or running.")
    running = serializers.IntegerField()
    stored_bytes = serializers.IntegerField()


class QuotaUse(TenantView):
    serializer_class = QuotaUseSerializer

    def get(self, request: Request, **kwargs: str) -> Response:
        return Response(QuotaUseSerializer(quota_use(self.tenant)).data)


class Export(TenantView):
    @extend_schema(tags=["tenants"], responses={(200, "application/zip"): OpenApiTypes.BINARY})
    def get(self, request: Request, **kwargs: str) -> StreamingHttpResponse:
        """For owners and the operator: all the tenant's data except its secrets, as a zip."""
        return export.response(self.actor, self.tenant)


urlpatterns = [
    path("usage/", DailyUsage.as_view({"get": "list"})),
    path("usage/current/", QuotaUse.as_view()),
    path("export/", Export.as_view()),
]
