"""Members, end users, invitations and identity providers."""

from typing import Any

from django.db.models import QuerySet
from django.http import Http404
from django.urls import path
from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from a2a_platform.api.base import (
    ModelSerializer,
    OperatorView,
    Serializer,
    TenantView,
    TenantViewSet,
    View,
    routes,
)
from a2a_platform.tenants import members
from a2a_platform.tenants.models import EndUser, IdentityProvider, Invitation, Membership, Role
from a2a_platform.tenants.oidc import providers


class EndUserSerializer(ModelSerializer):
    name = serializers.CharField(source="user.label", read_only=True)
    subject = serializers.CharField(source="user.subject", read_only=True, help_text="Who this is to agents.")
    created_at = serializers.DateTimeField(read_only=True)

    class Meta:
        model: Any = EndUser
        fields = ["id", "name", "subject", "created_at"]


class MemberSerializer(EndUserSerializer):
    class Meta:
        model = Membership
        fields = [*EndUserSerializer.Meta.fields, "role", "from_groups"]


class Members(mixins.ListModelMixin, mixins.RetrieveModelMixin, TenantViewSet):
    queryset = Membership.objects.select_related("user", "tenant")
    serializer_class = MemberSerializer
    filterset_fields = ["role"]
    write_role = Role.OWNER

    def partial_update(self, request: Request, **kwargs: str) -> Response:
        membership = self.get_object()
        role = self.valid(partial=True).get("role", membership.role)
        return Response(MemberSerializer(members.set_role(self.actor, membership, role)).data)

    def destroy(self, request: Request, **kwargs: str) -> Response:
        """The member's management keys, invitations and tokens go too."""
        members.remove_member(self.actor, self.get_object())
        return Response(status=204)


class EndUserFilter(filters.FilterSet):
    subject = filters.CharFilter("user__subject")


class EndUsers(mixins.ListModelMixin, mixins.RetrieveModelMixin, TenantViewSet):
    """People who may let the tenant's clients act for them, and manage nothing."""

    queryset = EndUser.objects.select_related("user", "tenant")
    serializer_class = EndUserSerializer
    filterset_class = EndUserFilter
    write_role = Role.OWNER

    def destroy(self, request: Request, **kwargs: str) -> Response:
        members.remove_end_user(self.actor, self.get_object())
        return Response(status=204)


class InvitationSerializer(ModelSerializer):
    role = serializers.ChoiceField(Role.choices, allow_blank=True, help_text="An empty role invites an end user.")

    class Meta:
        model = Invitation
        fields = ["id", "role", "note", "created_at", "expires_at"]
        read_only_fields = ["created_at", "expires_at"]


class InvitationWithLinkSerializer(InvitationSerializer):
    url = serializers.CharField(help_text="Shown this once. Whoever opens it first can accept.")

    class Meta(InvitationSerializer.Meta):
        fields = [*InvitationSerializer.Meta.fields, "url"]


class Invitations(mixins.ListModelMixin, TenantViewSet):
    queryset = Invitation.objects.all()
    serializer_class = InvitationSerializer
    write_role = Role.OWNER

    def get_queryset(self) -> QuerySet:
        return super().get_queryset() & members.open_invitations()

    @extend_schema(responses={201: InvitationWithLinkSerializer})
    def create(self, request: Request, **kwargs: str) -> Response:
        invitation, url = members.invite(self.actor, self.tenant, **self.valid())
        return Response({**InvitationSerializer(invitation).data, "url": url}, 201)

    def destroy(self, request: Request, **kwargs: str) -> Response:
        members.withdraw_invitation(self.actor, self.get_object())
        return Response(status=204)


class GroupRoleSerializer(Serializer):
    group = serializers.CharField(max_length=500)
    role = serializers.ChoiceField([*Role.values, providers.OPERATOR_ROLE])
    tenant = serializers.CharField(max_length=63, required=False, help_text="For the installation's provider only.")


class IdentityProviderSerializer(ModelSerializer):
    client_secret = serializers.CharField(max_length=2000, write_only=True, required=False, allow_null=True)
    group_roles = serializers.ListField(child=GroupRoleSerializer(), max_length=1000, required=False)
    redirect_uri = serializers.CharField(read_only=True, help_text="Register this at the provider.")

    class Meta:
        model = IdentityProvider
        fields = [*providers.FIELDS, "redirect_uri"]


class ProviderView(View):
    serializer_class = IdentityProviderSerializer
    # None for the installation.
    tenant: Any

    def get(self, request: Request, **kwargs: str) -> Response:
        return Response(IdentityProviderSerializer(self._existing()).data)

    def put(self, request: Request, **kwargs: str) -> Response:
        """Add the provider, or change it. Fields that are left out keep their values."""
        providers.set_provider(self.actor, self.tenant, **self.valid())
        return self.get(request)

    def delete(self, request: Request, **kwargs: str) -> Response:
        """The accounts of its people go with it."""
        providers.remove_provider(self.actor, self._existing())
        return Response(status=204)

    def _existing(self) -> IdentityProvider:
        provider = providers.provider_of(self.tenant)
        if provider is None:
            raise Http404
        return provider


class TenantProvider(TenantView, ProviderView):
    write_role = Role.OWNER


class InstallationProvider(OperatorView, ProviderView):
    pass


root_urlpatterns = [path("installation/identity-provider/", InstallationProvider.as_view())]
urlpatterns = [
    path("identity-provider/", TenantProvider.as_view()),
    *routes({"members": Members, "end-users": EndUsers, "invitations": Invitations}),
]
