"""Tenants, their quotas and their audit logs."""

from django.urls import path
from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers, viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from a2a_platform.api.base import ModelSerializer, OperatorView, Serializer, TenantView, TimeFilter, View
from a2a_platform.tenants import tenancy
from a2a_platform.tenants.models import AuditEntry, Role, Tenant
from a2a_platform.tenants.quotas import TENANT_QUOTAS


class QuotasSerializer(ModelSerializer):
    """Null is unlimited."""

    class Meta:
        model = Tenant
        fields = TENANT_QUOTAS


class TenantSerializer(ModelSerializer):
    quotas = QuotasSerializer(source="*", read_only=True)

    class Meta:
        model = Tenant
        fields = ["slug", *tenancy.SETTINGS, "suspended", "quotas", "created_at"]
        read_only_fields = ["slug", "suspended"]


class NewTenantSerializer(Serializer):
    slug = serializers.RegexField(r"^[a-z0-9]([a-z0-9_-]*[a-z0-9])?$", max_length=63)
    name = serializers.CharField(max_length=200, required=False, allow_blank=True)
    unlimited = serializers.BooleanField(required=False, help_text="Lift its quotas.")


class CreatedTenantSerializer(Serializer):
    tenant = serializers.CharField()
    management_key = serializers.CharField(help_text="Shown this once.")


class TenantFilter(filters.FilterSet):
    slug = filters.CharFilter(lookup_expr="icontains")
    suspended = filters.BooleanFilter()


@extend_schema(tags=["tenants"])
class Tenants(mixins.ListModelMixin, viewsets.ViewSetMixin, View):
    queryset = Tenant.objects.none()
    serializer_class = TenantSerializer
    filterset_class = TenantFilter

    def list(self, request: Request, *args: object, **kwargs: object) -> Response:
        """The tenants that this key can see."""
        self.queryset = self.actor.tenants()
        return super().list(request)

    @extend_schema(request=NewTenantSerializer, responses={201: CreatedTenantSerializer})
    def create(self, request: Request) -> Response:
        """For the operator."""
        self.actor.require_operator()
        tenant, key = tenancy.create_tenant(self.actor, **self.valid(NewTenantSerializer))
        return Response({"tenant": tenant.slug, "managementKey": key}, 201)


@extend_schema(tags=["tenants"])
class OneTenant(TenantView):
    serializer_class = TenantSerializer
    write_role = Role.OWNER

    @extend_schema(operation_id="tenant_retrieve")
    def get(self, request: Request, **kwargs: str) -> Response:
        return Response(TenantSerializer(self.tenant).data)

    @extend_schema(operation_id="tenant_update")
    def patch(self, request: Request, **kwargs: str) -> Response:
        tenancy.update_tenant(self.actor, self.tenant, **self.valid(partial=True))
        return self.get(request)

    @extend_schema(operation_id="tenant_destroy")
    def delete(self, request: Request, **kwargs: str) -> Response:
        """For the operator. The tenant is gone at once, and workers then remove all its data."""
        tenancy.delete_tenant(self.actor, self.tenant)
        return Response(status=204)


@extend_schema(tags=["tenants"], request=None)
class Suspension(TenantView):
    """For the operator. A suspended tenant's callers are refused, and its members can only look."""

    serializer_class = TenantSerializer
    suspend = True

    def post(self, request: Request, **kwargs: str) -> Response:
        return Response(TenantSerializer(tenancy.set_suspended(self.actor, self.tenant, self.suspend)).data)


class Quotas(TenantView):
    serializer_class = QuotasSerializer

    def get(self, request: Request, **kwargs: str) -> Response:
        return Response(QuotasSerializer(self.tenant).data)

    def patch(self, request: Request, **kwargs: str) -> Response:
        """For the operator."""
        self.actor.require_operator()
        tenancy.set_quotas(self.actor, self.tenant, **self.valid(partial=True))
        return self.get(request)


class AuditEntrySerializer(ModelSerializer):
    detail = serializers.DictField()

    class Meta:
        model = AuditEntry
        fields = ["id", "at", "actor", "action", "target", "detail"]


class AuditFilter(filters.FilterSet):
    action = filters.CharFilter(lookup_expr="startswith")
    actor = filters.CharFilter(lookup_expr="icontains")
    target = filters.CharFilter(lookup_expr="icontains")
    since = TimeFilter("at", "gte")
    until = TimeFilter("at", "lt")


class AuditLog(mixins.ListModelMixin, viewsets.ViewSetMixin, TenantView):
    """Who changed what, newest first."""

    queryset = AuditEntry.objects.all()
    serializer_class = AuditEntrySerializer
    filterset_class = AuditFilter


class InstallationAuditLog(mixins.ListModelMixin, viewsets.ViewSetMixin, OperatorView):
    """The changes that concern no one tenant."""

    queryset = AuditEntry.objects.filter(tenant=None)
    serializer_class = AuditEntrySerializer
    filterset_class = AuditFilter


root_urlpatterns = [
    path("tenants/", Tenants.as_view({"get": "list", "post": "create"})),
    path("installation/audit-log/", InstallationAuditLog.as_view({"get": "list"})),
]
urlpatterns = [
    path("", OneTenant.as_view()),
    path("suspend/", Suspension.as_view(suspend=True)),
    path("resume/", Suspension.as_view(suspend=False)),
    path("quotas/", Quotas.as_view()),
    path("audit-log/", AuditLog.as_view({"get": "list"})),
]
