"""Clients, their grants and their secrets."""

from datetime import timedelta
from typing import Any

from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from a2a_platform.api.base import ModelSerializer, Serializer, TenantViewSet, routes
from a2a_platform.tenants import clients
from a2a_platform.tenants.models import Client, Credential, Scope


class Words(serializers.ListField):
    """A list that is stored with spaces between its items."""

    def to_representation(self, data: Any) -> list[str]:
        return data.split()


class CredentialSerializer(ModelSerializer):
    class Meta:
        model = Credential
        fields = ["kind", "hint", "created_at", "expires_at"]


class ClientSerializer(ModelSerializer):
    name = serializers.CharField(max_length=200)
    agents = serializers.ListField(
        child=serializers.CharField(max_length=100),
        max_length=1000,
        required=False,
        help_text='The slugs of the agents that it may call, or "*" for all.',
    )
    scopes = serializers.ListField(child=serializers.ChoiceField(Scope.choices), max_length=10, required=False)
    redirect_uris = Words(child=serializers.CharField(max_length=1000), max_length=20, required=False)
    credentials = CredentialSerializer(many=True, read_only=True)
    created_at = serializers.DateTimeField(source="created", read_only=True)

    class Meta:
        model = Client
        fields = ["client_id", *clients.FIELDS, "credentials", "builtin", "created_at", "last_used_at", "revoked_at"]


class ClientWithSecretsSerializer(ClientSerializer):
    client_secret = serializers.CharField(source="secrets.client_secret", allow_null=True, help_text="Shown this once.")
    api_key = serializers.CharField(source="secrets.api_key", allow_null=True, help_text="Shown this once.")

    class Meta(ClientSerializer.Meta):
        fields = [*ClientSerializer.Meta.fields, "client_secret", "api_key"]


class OverlapSerializer(Serializer):
    overlap_seconds = serializers.IntegerField(
        min_value=0,
        max_value=30 * 24 * 3600,
        default=int(clients.DEFAULT_OVERLAP.total_seconds()),
        help_text="How long what is replaced keeps working.",
    )

    def validate(self, attrs: dict[str, int]) -> timedelta:
        return timedelta(seconds=attrs["overlap_seconds"])


class ClientFilter(filters.FilterSet):
    name = filters.CharFilter(lookup_expr="icontains")
    revoked = filters.BooleanFilter("revoked_at", "isnull", exclude=True)


class Clients(mixins.ListModelMixin, mixins.RetrieveModelMixin, TenantViewSet):
    queryset = Client.objects.prefetch_related("credentials")
    serializer_class = ClientSerializer
    filterset_class = ClientFilter
    lookup_field = "client_id"

    @extend_schema(responses={201: ClientWithSecretsSerializer})
    def create(self, request: Request, **kwargs: str) -> Response:
        return self._reveal(*clients.create_client(self.actor, self.tenant, **self.valid()), status=201)

    def partial_update(self, request: Request, **kwargs: str) -> Response:
        client = clients.update_client(self.actor, self.get_object(), **self.valid(partial=True))
        return Response(ClientSerializer(client).data)

    def destroy(self, request: Request, **kwargs: str) -> Response:
        """Revoke the client, with all its secrets and tokens. Its tasks stay."""
        clients.revoke_client(self.actor, self.get_object())
        return Response(status=204)

    @extend_schema(request=OverlapSerializer, responses=ClientWithSecretsSerializer)
    @action(["POST"], detail=True)
    def rotate(self, request: Request, **kwargs: str) -> Response:
        """Issue a new secret and API key. An overlap of 0 also revokes every token."""
        secrets = clients.rotate_secrets(self.actor, self.get_object(), self.valid(OverlapSerializer))
        return self._reveal(self.get_object(), secrets, status=200)

    def _reveal(self, client: Client, secrets: clients.Secrets, status: int) -> Response:
        client.secrets = secrets
        return Response(ClientWithSecretsSerializer(client).data, status)


urlpatterns = routes({"clients": Clients})
