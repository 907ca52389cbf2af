"""Uploading an agent's code, following its builds, and reading what its tasks log."""

from io import BytesIO
from typing import IO, Any

from django.conf import settings
from django.db.models import QuerySet
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, parsers, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from a2a_platform.api.agents import SLUG, body, query
from a2a_platform.api.agents_parts import AgentPart
from a2a_platform.api.base import ModelSerializer, Serializer, TenantViewSet, routes
from a2a_platform.api.errors import TooLarge
from agents.bundles.models import Build
from agents.models import Revision
from tasks import builds
from tasks.models import LogLine
from tasks.oversight.redaction import Redactor

_MAX_LINES = 1000


class ZipParser(parsers.BaseParser):
    media_type = "application/zip"

    def parse(self, stream: IO[bytes], media_type: str | None = None, parser_context: Any = None) -> Any:
        content = stream.read(settings.A2A_BUNDLE_MAX_BYTES + 1)
        if len(content) > settings.A2A_BUNDLE_MAX_BYTES:
            raise TooLarge(f"The zip is larger than {settings.A2A_BUNDLE_MAX_BYTES} bytes.")
        return {"zip": content}


class BuildSummary(ModelSerializer):
    class Meta:
        model = Build
        fields = ["id", "state", "problem", "revision", "size", "author", "created_at", "finished_at"]


class BuildSerializer(BuildSummary):
    class Meta(BuildSummary.Meta):
        fields = [*BuildSummary.Meta.fields, "log"]


class DeployOptions(Serializer):
    access = serializers.ChoiceField(Revision.Access.choices, required=False, help_text="By default, as it is.")
    allowed_hosts = serializers.CharField(
        required=False, allow_blank=True, help_text="Comma-separated; empty for none. By default, as they are."
    )


class Bundles(mixins.ListModelMixin, mixins.RetrieveModelMixin, TenantViewSet):
    queryset = Build.objects.all()
    parser_classes = [ZipParser]  # type: ignore[list-item]
    lookup_value_regex = "[0-9]{1,18}"

    def get_serializer_class(self) -> type[ModelSerializer]:
        return BuildSummary if self.action == "list" else BuildSerializer

    def get_queryset(self) -> QuerySet:
        rows = super().get_queryset().filter(agent_slug=self.kwargs.get("agent"))
        return rows.defer("log") if self.action == "list" else rows

    @extend_schema(
        parameters=[DeployOptions], request={"application/zip": OpenApiTypes.BINARY}, responses={202: BuildSerializer}
    )
    def create(self, request: Request, **kwargs: Any) -> Response:
        """Upload a zip. If its build succeeds it becomes the agent, which need not exist yet."""
        options = query(request, DeployOptions)
        hosts = options.get("allowed_hosts")
        build = builds.submit(
            self.actor,
            self.tenant,
            kwargs["agent"],
            BytesIO(body(request).get("zip", b"")),
            access=options.get("access"),
            allowed_hosts=None if hosts is None else [host for host in hosts.split(",") if host.strip()],
        )
        return Response(BuildSerializer(build).data, 202)

    def destroy(self, request: Request, **kwargs: Any) -> Response:
        """Delete a build that is not live and has no unfinished task."""
        builds.delete(self.actor, self.get_object())
        return Response(status=204)


class LogQuery(Serializer):
    after = serializers.IntegerField(
        min_value=0, max_value=2**63 - 1, required=False, help_text="A line's id. By default, the latest lines."
    )
    limit = serializers.IntegerField(min_value=1, max_value=_MAX_LINES, default=100)


class AgentLogLine(Serializer):
    id = serializers.IntegerField()
    task_id = serializers.CharField()
    at = serializers.DateTimeField()
    level = serializers.CharField()
    text = serializers.CharField(allow_blank=True)


class AgentLog(AgentPart):
    queryset = LogLine.objects.none()
    pagination_class = None  # type: ignore[assignment]

    @extend_schema(parameters=[LogQuery], responses=AgentLogLine(many=True))
    def list(self, request: Request, **kwargs: Any) -> Response:
        """The log lines of all the agent's tasks, oldest first."""
        asked = query(request, LogQuery)
        lines = LogLine.objects.filter(task__agent_id=self.agent.pk)
        if "after" in asked:
            found = [*lines.filter(id__gt=asked["after"]).order_by("id")[: asked["limit"]]]
        else:
            found = [*lines.order_by("-id")[: asked["limit"]]][::-1]
        redactors = Redactor.of_each({line.task_id: self.agent.pk for line in found})
        for line in found:
            line.text = redactors[line.task_id](line.text)
        return Response(AgentLogLine(found, many=True).data)


urlpatterns = routes({f"agents/(?P<agent>{SLUG})/bundles": Bundles, f"agents/(?P<agent>{SLUG})/logs": AgentLog})
