"""Agents."""

from typing import Any

from django.db.models import Q, QuerySet
from django_filters import rest_framework as filters
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from pydantic import ConfigDict, Field
from pydantic.alias_generators import to_camel
from rest_framework import exceptions, mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from a2a_platform.api.base import ModelSerializer, Serializer, TenantViewSet, routes
from a2a_platform.protocol.card_forms import CARD_PATH
from agents import importing, registry, runtimes
from agents.definition import Definition
from agents.models import Agent, Revision
from tasks.oversight import removal

SLUG = "[a-z0-9_-]+"
NUMBER = "[0-9]{1,9}"


class NewAgent(Definition):
    slug: str = Field(pattern="^[a-z0-9]([a-z0-9_-]*[a-z0-9])?$", max_length=63)


def _nothing_required(schema: dict[str, Any]) -> None:
    del schema["required"]
    for field in schema["properties"].values():
        field.pop("default", None)


class AgentChange(Definition):
    model_config = ConfigDict(json_schema_extra=_nothing_required)


class Deletion(Serializer):
    unfinished_tasks = serializers.ChoiceField(
        ["cancel", "finish"], required=False, help_text="With `finish` it takes no new task, and goes after the last."
    )


class Rollback(Serializer):
    revision = serializers.IntegerField(min_value=1, max_value=2**31 - 1)


class RevisionSerializer(ModelSerializer):
    config = serializers.DictField(help_text='Each credential is shown as `{"sealed": …}`.')
    card = serializers.DictField()
    extended_card = serializers.DictField(allow_null=True)
    runtime_card = serializers.DictField()
    allowed_origins = serializers.ListField(child=serializers.CharField())

    class Meta:
        model = Revision
        fields = ["number", *Definition.model_fields, "runtime_card", "author", "note", "created_at"]


class AgentSerializer(ModelSerializer):
    url = serializers.URLField()
    card_url = serializers.SerializerMethodField()
    revision = serializers.IntegerField(source="revision.number")
    card_problem = serializers.CharField(help_text="Why the last refresh of its own card failed.", allow_blank=True)

    class Meta:
        model = Agent
        fields = ["slug", "name", "url", "card_url", "revision", "paused", "closing_at", "card_problem", "created_at"]

    def get_card_url(self, agent: Agent) -> str:
        return agent.url + CARD_PATH

    def get_fields(self) -> dict[str, serializers.Field]:
        fields, of_revision = super().get_fields(), RevisionSerializer().get_fields()
        for name in Definition.model_fields:
            field = fields[to_camel(name)] = of_revision[to_camel(name)]
            field.source = f"revision.{name}"
        return fields


class AgentFilter(filters.FilterSet):
    q = filters.CharFilter(method="search", help_text="Part of the slug or name.", max_length=200)
    runtime = filters.ChoiceFilter("revision__runtime", choices=[(name, name) for name in runtimes.NAMES])
    access = filters.ChoiceFilter("revision__access", choices=Revision.Access.choices)
    paused = filters.BooleanFilter()

    def search(self, agents: QuerySet[Agent], _: str, text: str) -> QuerySet[Agent]:
        return agents.filter(Q(slug__icontains=text) | Q(name__icontains=text))


def body(request: Request) -> dict[str, Any]:
    if not isinstance(request.data, dict):
        raise exceptions.ValidationError("Send a JSON object.")
    return dict(request.data.items())


def query(request: Request, serializer: type[Serializer]) -> dict[str, Any]:
    checking = serializer(data=request.query_params.dict())
    checking.is_valid(raise_exception=True)
    return dict(checking.validated_data)


class Agents(mixins.ListModelMixin, mixins.RetrieveModelMixin, TenantViewSet):
    queryset = Agent.objects.none()
    serializer_class = AgentSerializer
    filterset_class = AgentFilter
    ordering = ("slug",)
    lookup_field = "slug"
    lookup_url_kwarg = "agent"
    lookup_value_regex = SLUG

    def get_queryset(self) -> QuerySet[Agent]:
        if getattr(self, "swagger_fake_view", False):
            return self.queryset
        # Through the tenant, so that each agent has it without a join.
        return self.tenant.agents.existing().select_related("revision")

    @extend_schema(request=NewAgent, responses={201: AgentSerializer})
    def create(self, request: Request, **kwargs: Any) -> Response:
        """Register an agent. It can be called at once."""
        fields = body(request)
        agent = registry.create(self.actor, self.tenant, fields.pop("slug", ""), fields)
        return Response(AgentSerializer(agent).data, 201)

    @extend_schema(request=AgentChange)
    def partial_update(self, request: Request, **kwargs: Any) -> Response:
        """Make a new revision. Each field given replaces that setting whole."""
        return Response(AgentSerializer(registry.update(self.actor, self.get_object(), body(request))).data)

    @extend_schema(parameters=[Deletion], responses={202: AgentSerializer, 204: None})
    def destroy(self, request: Request, **kwargs: Any) -> Response:
        """Delete the agent with its tasks, revisions and secrets. If some tasks are unfinished, the answer is 409
        until `unfinishedTasks` says what to do with them.
        """
        agent = removal.delete_agent(self.actor, self.get_object(), query(request, Deletion).get("unfinished_tasks"))
        return Response(status=204) if agent.deleted_at else Response(AgentSerializer(agent).data, 202)

    @extend_schema(request=None)
    @action(["post"], detail=True)
    def pause(self, request: Request, **kwargs: Any) -> Response:
        """Refuse new tasks. Those that exist go on."""
        return Response(AgentSerializer(registry.set_paused(self.actor, self.get_object(), True)).data)

    @extend_schema(request=None)
    @action(["post"], detail=True)
    def resume(self, request: Request, **kwargs: Any) -> Response:
        return Response(AgentSerializer(registry.set_paused(self.actor, self.get_object(), False)).data)

    @extend_schema(request=Rollback)
    @action(["post"], detail=True)
    def rollback(self, request: Request, **kwargs: Any) -> Response:
        """Make a new revision that is like an old one. `access` and `allowedOrigins` stay as they are now."""
        agent = registry.rollback(self.actor, self.get_object(), self.valid(Rollback)["revision"])
        return Response(AgentSerializer(agent).data)

    @extend_schema(request=None)
    @action(["post"], detail=True, url_path="refresh-card")
    def refresh_card(self, request: Request, **kwargs: Any) -> Response:
        """Ask the runtime for the agent's own card again."""
        return Response(AgentSerializer(registry.refresh_card(self.actor, self.get_object())).data)

    @extend_schema(request=OpenApiTypes.OBJECT)
    @action(["post"], detail=True, url_path="import-card")
    def import_card(self, request: Request, **kwargs: Any) -> Response:
        """Replace `card`. The body is a 1.0 or 0.3 card's file, as any media type, or `{"cardUrl": …}`."""
        agent = self.get_object()
        content = request.stream.read(importing.MAX_FILE_BYTES + 1) if request.stream else b""
        return Response(AgentSerializer(importing.into(self.actor, agent, content)).data)


urlpatterns = routes({"agents": Agents})
