"""What belongs to one agent: its revisions, secrets and host names."""

from functools import cached_property
from typing import Any

from django.db.models import QuerySet
from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from a2a_platform.api.agents import NUMBER, SLUG, RevisionSerializer, query
from a2a_platform.api.base import ModelSerializer, OperatorView, Serializer, TenantViewSet, routes
from agents import hosts, registry, secrets
from agents.models import Agent, HostName, Revision, Secret


class AgentPart(TenantViewSet):
    tenant_field = "agent__tenant"
    filter_backends = []

    @cached_property
    def agent(self) -> Agent:
        return self.tenant.agents.get(slug=self.kwargs["agent"])

    def get_queryset(self) -> QuerySet:
        rows = super().get_queryset()
        return rows if getattr(self, "swagger_fake_view", False) else rows.filter(agent=self.agent)


class Against(Serializer):
    against = serializers.IntegerField(
        min_value=1, max_value=2**31 - 1, required=False, help_text="By default, the revision before it."
    )


class Diff(Serializer):
    diff = serializers.CharField(allow_blank=True)


class Revisions(mixins.ListModelMixin, mixins.RetrieveModelMixin, AgentPart):
    queryset = Revision.objects.all()
    serializer_class = RevisionSerializer
    ordering = ("-number",)
    lookup_field = "number"
    lookup_value_regex = NUMBER

    @extend_schema(parameters=[Against], responses=Diff)
    @action(["get"], detail=True)
    def diff(self, request: Request, **kwargs: Any) -> Response:
        """What this revision changed, as a unified diff."""
        after = self.get_object()
        number = query(request, Against).get("against")
        before = self.get_queryset().get(number=number) if number else registry.previous(after)
        return Response({"diff": registry.diff(before, after)})


class SecretSerializer(Serializer):
    name = serializers.CharField(read_only=True)
    value = serializers.CharField(write_only=True, trim_whitespace=False)
    updated_at = serializers.DateTimeField(read_only=True)


class Secrets(mixins.ListModelMixin, AgentPart):
    """A secret's value can be written, and never read."""

    queryset = Secret.objects.defer("value")
    serializer_class = SecretSerializer
    ordering = ("name",)
    lookup_field = "name"
    lookup_value_regex = "[^/]+"

    def update(self, request: Request, name: str, **kwargs: Any) -> Response:
        return Response(SecretSerializer(secrets.write(self.actor, self.agent, name, self.valid()["value"])).data)

    def destroy(self, request: Request, name: str, **kwargs: Any) -> Response:
        secrets.delete(self.actor, self.agent, name)
        return Response(status=204)


class HostNameSerializer(ModelSerializer):
    tenant = serializers.CharField(source="agent.tenant.slug", read_only=True)
    agent = serializers.CharField(source="agent.slug", read_only=True)

    class Meta:
        model = HostName
        fields = ["id", "name", "tenant", "agent", "created_at", "approved_at"]
        read_only_fields = ["created_at", "approved_at"]
        validators: list[Any] = []
        extra_kwargs: dict[str, Any] = {"name": {"validators": []}}


class HostNames(mixins.ListModelMixin, AgentPart):
    queryset = HostName.objects.select_related("agent__tenant")
    serializer_class = HostNameSerializer
    lookup_value_regex = NUMBER

    @extend_schema(responses={201: HostNameSerializer})
    def create(self, request: Request, **kwargs: Any) -> Response:
        """Ask for a host name. It has no effect until the operator approves it."""
        return Response(HostNameSerializer(hosts.request(self.actor, self.agent, self.valid()["name"])).data, 201)

    def destroy(self, request: Request, **kwargs: Any) -> Response:
        hosts.remove(self.actor, self.get_object())
        return Response(status=204)


class HostNameFilter(filters.FilterSet):
    pending = filters.BooleanFilter("approved_at", "isnull")


class AllHostNames(mixins.ListModelMixin, viewsets.ViewSetMixin, OperatorView):
    """For the operator: every tenant's host names."""

    queryset = HostName.objects.select_related("agent__tenant")
    serializer_class = HostNameSerializer
    filterset_class = HostNameFilter
    lookup_value_regex = NUMBER

    @extend_schema(request=None)
    @action(["post"], detail=True)
    def approve(self, request: Request, **kwargs: Any) -> Response:
        return Response(HostNameSerializer(hosts.approve(self.actor, self.get_object())).data)


_AGENT = f"agents/(?P<agent>{SLUG})"
urlpatterns = routes(
    {f"{_AGENT}/revisions": Revisions, f"{_AGENT}/secrets": Secrets, f"{_AGENT}/host-names": HostNames}
)
root_urlpatterns = routes({"installation/host-names": AllHostNames})
