"""What an agent can be made of: the runtimes, and the handlers that the operator installed."""

from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from a2a_platform.api.agents import body
from a2a_platform.api.base import Serializer, TenantView
from agents import registry, runtimes
from agents.runtimes import installed


class RuntimeSerializer(Serializer):
    name = serializers.CharField()
    config_schema = serializers.DictField(help_text="The JSON Schema of its `config`.")


class HandlerSerializer(Serializer):
    handler = serializers.CharField()
    card = serializers.DictField()


class Trial(Serializer):
    slug = serializers.CharField(required=False, help_text="The agent whose sealed credentials the config refers to.")
    runtime = serializers.ChoiceField(runtimes.NAMES)
    config = serializers.DictField()


class Finding(Serializer):
    detail = serializers.CharField()


class Runtimes(TenantView):
    pagination_class = None  # type: ignore[assignment]
    filter_backends = []

    @extend_schema(responses=RuntimeSerializer(many=True))
    def get(self, request: Request, **kwargs: Any) -> Response:
        found = [
            {"name": name, "config_schema": runtimes.named(name).Config.model_json_schema()} for name in runtimes.NAMES
        ]
        return Response(RuntimeSerializer(found, many=True).data)


class Handlers(TenantView):
    pagination_class = None  # type: ignore[assignment]
    filter_backends = []

    @extend_schema(responses=HandlerSerializer(many=True))
    def get(self, request: Request, **kwargs: Any) -> Response:
        """The handlers that this tenant may register with the `installed` runtime."""
        found = [{"handler": name, "card": agent.card} for name, agent in installed.handlers(self.tenant.slug).items()]
        return Response(HandlerSerializer(found, many=True).data)


class ConnectionTest(TenantView):
    @extend_schema(request=Trial, responses=Finding)
    def post(self, request: Request, **kwargs: Any) -> Response:
        """Try an agent's config without saving it."""
        fields = body(request)
        return Response({"detail": registry.test_connection(self.actor, self.tenant, fields.pop("slug", ""), fields)})


urlpatterns = [
    path("runtimes/", Runtimes.as_view()),
    path("runtimes/test/", ConnectionTest.as_view()),
    path("handlers/", Handlers.as_view()),
]
