"""Management keys and signing keys."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from a2a_platform.api.base import ModelSerializer, OperatorView, Serializer, TenantView, TenantViewSet, View, routes
from a2a_platform.api.clients import OverlapSerializer
from a2a_platform.tenants import keys, management_keys
from a2a_platform.tenants.models import ManagementKey, Role, SigningKey


class ManagementKeySerializer(ModelSerializer):
    expires_at = serializers.DateTimeField(
        required=False, help_text="By default in a year. Never later than the key that makes it."
    )
    member = serializers.CharField(source="user.label", read_only=True, allow_null=True)

    class Meta:
        model = ManagementKey
        fields = ["id", "name", "role", "hint", "member", "replaced", "created_at", "expires_at", "last_used_at"]
        read_only_fields = ["created_at", "last_used_at"]


class ManagementKeyWithSecretSerializer(ManagementKeySerializer):
    management_key = serializers.CharField(help_text="Shown this once.")

    class Meta(ManagementKeySerializer.Meta):
        fields = [*ManagementKeySerializer.Meta.fields, "management_key"]


class Keys(mixins.ListModelMixin, mixins.RetrieveModelMixin, viewsets.ViewSetMixin, View):
    """An owner's key sees all the tenant's keys, and any other key only itself."""

    queryset = ManagementKey.objects.none()
    serializer_class = ManagementKeySerializer
    filterset_fields = ["role"]
    # None for the installation.
    tenant: Any

    def get_queryset(self) -> QuerySet:
        if getattr(self, "swagger_fake_view", False):
            return self.queryset
        return management_keys.visible_keys(self.actor, self.tenant).select_related("user", "tenant")

    @extend_schema(responses={201: ManagementKeyWithSecretSerializer})
    def create(self, request: Request, **kwargs: str) -> Response:
        if self.tenant:
            self.actor.require(self.tenant, Role.OWNER)
        return self._reveal(*management_keys.create_key(self.actor, self.tenant, **self.valid()))

    def destroy(self, request: Request, **kwargs: str) -> Response:
        management_keys.revoke_key(self.actor, self.get_object())
        return Response(status=204)

    @extend_schema(request=OverlapSerializer, responses={201: ManagementKeyWithSecretSerializer})
    @action(["POST"], detail=True)
    def rotate(self, request: Request, **kwargs: str) -> Response:
        """Make a successor with the same name and role. It expires no later than the key that asks for it."""
        return self._reveal(*management_keys.rotate_key(self.actor, self.get_object(), self.valid(OverlapSerializer)))

    def _reveal(self, key: ManagementKey, secret: str) -> Response:
        return Response({**ManagementKeySerializer(key).data, "managementKey": secret}, 201)


class ManagementKeys(TenantView, Keys):
    # Any key may rotate or revoke itself.
    write_role = Role.VIEWER


class OperatorKeys(OperatorView, Keys):
    pass


class SigningKeySerializer(ModelSerializer):
    state = serializers.ChoiceField(["pending", "active", "retired"])

    class Meta:
        model = SigningKey
        fields = ["kid", "state", "created_at", "signs_from", "signs_until", "expires_at"]


class RotationSerializer(Serializer):
    immediately = serializers.BooleanField(default=False, help_text="Sign with it now, not in 15 minutes.")


class SigningKeys(mixins.ListModelMixin, TenantViewSet):
    queryset = SigningKey.objects.all()
    serializer_class = SigningKeySerializer
    lookup_field = "kid"
    write_role = Role.OWNER

    def get_queryset(self) -> QuerySet:
        return keys.published() & super().get_queryset()

    @extend_schema(request=RotationSerializer, responses={201: SigningKeySerializer})
    def create(self, request: Request, **kwargs: str) -> Response:
        """Rotate: publish the next key. The present one stays published for a day after it stops signing."""
        key = keys.rotate(self.actor, self.tenant, **self.valid(RotationSerializer))
        return Response(SigningKeySerializer(key).data, 201)

    def destroy(self, request: Request, **kwargs: str) -> Response:
        """Revoke a key at once. If it was signing, another takes over."""
        keys.revoke(self.actor, self.get_object())
        return Response(status=204)


root_urlpatterns = routes({"installation/operator-keys": OperatorKeys})
urlpatterns = routes({"management-keys": ManagementKeys, "signing-keys": SigningKeys})
