"""A tenant's tasks, whoever called."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from django.conf import settings
from drf_spectacular.utils import extend_schema, extend_schema_serializer
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from a2a_platform.api.agents import query
from a2a_platform.api.base import Serializer, TenantViewSet, routes
from a2a_platform.protocol.types import TaskState
from tasks.models import RunState, Task
from tasks.oversight import actions, detail, search

STATES = [state.value for state in TaskState if state != TaskState.UNSPECIFIED]


class Size(Serializer):
    page_size = serializers.IntegerField(min_value=1, max_value=200, default=50)


class Position(Size):
    cursor = serializers.IntegerField(min_value=0, max_value=2**53, default=0)


class Search(Size):
    cursor = serializers.CharField(default="", allow_blank=True, max_length=100)
    q = serializers.CharField(
        required=False,
        allow_blank=True,
        max_length=256,
        help_text="A task's id, a context's id, or text near the start of the first message.",
    )
    agent = serializers.CharField(required=False, help_text="A slug.")
    state = serializers.ChoiceField(STATES, required=False)
    run_state = serializers.ChoiceField(RunState.choices, required=False)
    client = serializers.CharField(required=False, help_text="A client ID.")
    context_id = serializers.CharField(required=False, trim_whitespace=False)
    parent_id = serializers.CharField(required=False)
    created_after = serializers.DateTimeField(required=False)
    created_before = serializers.DateTimeField(required=False)


class TaskSummary(Serializer):
    id = serializers.UUIDField()
    context_id = serializers.CharField()
    agent = serializers.CharField(source="agent.slug")
    revision = serializers.IntegerField(source="revision.number")
    client = serializers.CharField(source="client.client_id", allow_null=True)
    owner = serializers.CharField(allow_blank=True, help_text="The client and end user; empty if anonymous.")
    parent_id = serializers.UUIDField(allow_null=True)
    state = serializers.ChoiceField(STATES)
    run_state = serializers.ChoiceField(RunState.choices)
    held_reason = serializers.CharField(allow_blank=True)
    preview = serializers.SerializerMethodField()
    created_at = serializers.DateTimeField()
    status_at = serializers.DateTimeField()
    wake_at = serializers.DateTimeField(allow_null=True)
    deadline_at = serializers.DateTimeField(allow_null=True)
    stored_bytes = serializers.IntegerField(source="size")
    input_tokens = serializers.IntegerField()
    output_tokens = serializers.IntegerField()

    def get_preview(self, task: Task) -> str:
        return detail.preview(task)


class TaskDetail(TaskSummary):
    task = serializers.SerializerMethodField(help_text="The A2A Task, with its history and artifacts.")

    def get_task(self, task: Task) -> dict[str, Any]:
        return detail.Detail(task).wire()


class Seconds(serializers.DateTimeField):
    def to_representation(self, value: Any) -> Any:
        return super().to_representation(datetime.fromtimestamp(value, UTC))


class JournalEntry(Serializer):
    key = serializers.CharField()
    # DRF's fields have a `parent` of their own.
    parent_key = serializers.CharField(source="parent", allow_null=True)
    kind = serializers.CharField()
    name = serializers.CharField(allow_blank=True)
    state = serializers.CharField()
    started = Seconds()
    ended = Seconds(allow_null=True)
    due = Seconds(allow_null=True)
    attempts = serializers.IntegerField()
    value = serializers.JSONField()
    omitted = serializers.CharField(allow_blank=True, help_text="Why there is no value: `credential` or `large`.")


class TaskEvent(Serializer):
    seq = serializers.IntegerField()
    at = serializers.DateTimeField()
    event = serializers.DictField(help_text="A StreamResponse.")
    message = serializers.DictField(allow_null=True, help_text="The caller's message that caused it.")


class TaskLogLine(Serializer):
    id = serializers.IntegerField()
    at = serializers.DateTimeField()
    level = serializers.CharField()
    text = serializers.CharField(allow_blank=True)


def _page_of(item: type[Serializer], **more: serializers.Field) -> Any:
    fields = {"next": serializers.URLField(allow_null=True), "results": item(many=True), **more}
    return extend_schema_serializer(many=False)(type(f"{item.__name__}Page", (Serializer,), fields))


class Tasks(TenantViewSet):
    serializer_class = TaskDetail
    pagination_class = None  # type: ignore[assignment]
    filter_backends = []
    queryset = Task.objects.none()

    def get_object(self) -> Task:
        return detail.find(self.actor, self.tenant, self.kwargs["pk"])

    def page(self, item: type[Serializer], results: Sequence[Any], cursor: object, **more: Any) -> Response:
        here = settings.A2A_PUBLIC_URL + self.request.get_full_path()
        following = replace_query_param(here, "cursor", str(cursor)) if cursor else None
        return Response({"next": following, "results": item(results, many=True).data, **more})

    @extend_schema(
        operation_id="tasks_list",
        parameters=[Search],
        responses=_page_of(TaskSummary, searchedBackTo=serializers.DateTimeField(allow_null=True)),
    )
    def list(self, request: Request, **kwargs: Any) -> Response:
        """Newest first. A page that ends at `searchedBackTo` may be short or empty: follow `next` until it is null."""
        wanted = query(request, Search)
        cursor, size = wanted.pop("cursor"), wanted.pop("page_size")
        found = search.page(self.actor, self.tenant, search.Filters(**wanted), cursor=cursor, size=size)
        return self.page(TaskSummary, found.tasks, found.cursor, searchedBackTo=found.searched_back_to)

    def retrieve(self, request: Request, **kwargs: Any) -> Response:
        return Response(TaskDetail(self.get_object()).data)

    @extend_schema(parameters=[Position], responses=_page_of(JournalEntry))
    @action(["get"], detail=True)
    def journal(self, request: Request, **kwargs: Any) -> Response:
        """Its steps and waits, oldest first."""
        skip, size = _position(request)
        entries = detail.Detail(self.get_object()).journal(skip, size)
        return self.page(JournalEntry, entries, len(entries) == size and skip + size)

    @extend_schema(parameters=[Position], responses=_page_of(TaskEvent))
    @action(["get"], detail=True)
    def events(self, request: Request, **kwargs: Any) -> Response:
        """What its streams carry, oldest first. `cursor` is the last `seq` seen."""
        task = self.get_object()
        after, size = _position(request)
        events = detail.Detail(task).events(min(after, task.head), size)
        return self.page(TaskEvent, events, events and events[-1]["seq"] < task.head and events[-1]["seq"])

    @extend_schema(parameters=[Position], responses=_page_of(TaskLogLine))
    @action(["get"], detail=True)
    def logs(self, request: Request, **kwargs: Any) -> Response:
        """Its handler's log lines and tracebacks, oldest first. `cursor` is the last `id` seen."""
        after, size = _position(request)
        lines = detail.Detail(self.get_object()).logs(after, size)
        return self.page(TaskLogLine, lines, len(lines) == size and lines[-1]["id"])

    @extend_schema(request=None, responses=TaskSummary)
    @action(["post"], detail=True)
    def cancel(self, request: Request, **kwargs: Any) -> Response:
        """A cancelled task answers with itself, and one that ended otherwise with 409."""
        return Response(TaskSummary(actions.cancel(self.actor, self.get_object())).data)

    @extend_schema(request=None, responses={201: TaskSummary})
    @action(["post"], detail=True)
    def rerun(self, request: Request, **kwargs: Any) -> Response:
        """Start a new task that goes on from the step at which this one failed."""
        return Response(TaskSummary(actions.rerun(self.actor, self.get_object())).data, 201)


def _position(request: Request) -> tuple[int, int]:
    wanted = query(request, Position)
    return wanted["cursor"], wanted["page_size"]


urlpatterns = routes({"tasks": Tasks})
