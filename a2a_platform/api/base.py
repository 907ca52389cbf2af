"""What every view of the management API shares: authentication, roles, paging and camelCase fields.

Views validate and present. Each change is a plain function that takes `self.actor`, checks its role and writes the
audit log, since the console and the commands call it too.
"""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import IO, Any, cast

from django.conf import settings
from django.core.exceptions import ValidationError as DjangoValidationError
from django.db import DataError
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone
from django_filters.rest_framework import DjangoFilterBackend, IsoDateTimeFilter
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from pydantic.alias_generators import to_camel
from rest_framework import exceptions, generics, pagination, parsers, permissions, routers, serializers, viewsets
from rest_framework.authentication import BaseAuthentication
from rest_framework.request import Request

from a2a_platform.api.errors import TooLarge
from a2a_platform.protocol import json
from a2a_platform.tenants import throttle, tokens
from a2a_platform.tenants.actors import Actor
from a2a_platform.tenants.models import ManagementKey, Role, Tenant

_KEYS = ManagementKey.objects.select_related("tenant")


class KeyAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[Actor, ManagementKey]:
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            raise exceptions.NotAuthenticated("Send a management key as “Authorization: Bearer …”.")
        now = timezone.now()
        matching = _KEYS.filter(digest=tokens.digest(secret.strip()))
        key = next(iter(matching), None)
        if key is None or key.expires_at <= now:
            raise exceptions.AuthenticationFailed("This management key is unknown, expired or revoked.")
        if key.tenant and key.tenant.requests_per_second is not None:
            # Half for each key, so that one which has leaked or run away leaves room to revoke it.
            throttle.spend(
                throttle.bucket("management key", key.pk, burst=300, per_minute=600),
                throttle.bucket("management", key.tenant_id, burst=600, per_minute=1200),
            )
        if key.last_used_at is None or now - key.last_used_at > timedelta(minutes=1):
            matching.update(last_used_at=now)
        return Actor.of_key(key), key

    def authenticate_header(self, request: Request) -> str:
        return 'Bearer realm="management"' + (', error="invalid_token"' if "Authorization" in request.headers else "")


class KeyScheme(OpenApiAuthenticationExtension):
    target_class = KeyAuthentication
    name = "managementKey"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class JSONParser(parsers.BaseParser):
    media_type = "application/json"

    def parse(self, stream: IO[bytes], media_type: str | None = None, parser_context: Any = None) -> Any:
        body = stream.read(json.MAX_BODY_BYTES + 1)
        if len(body) > json.MAX_BODY_BYTES:
            raise TooLarge(f"The body is larger than {json.MAX_BODY_BYTES} bytes.")
        try:
            return json.parse(body.decode("utf-8-sig"))
        except ValueError as error:
            raise exceptions.ParseError(f"The body is not valid JSON: {error}") from None


class Paging(pagination.CursorPagination):
    """Newest first, unless the view has an `ordering`."""

    page_size = 50
    page_size_query_param = "pageSize"
    max_page_size = 200

    def get_ordering(self, request: Request, queryset: QuerySet, view: Any) -> tuple[str, ...]:
        return tuple(view.ordering)

    def paginate_queryset(self, queryset: Any, request: Request, view: Any = None) -> list[Any] | None:
        try:
            page: list[Any] | None = super().paginate_queryset(queryset, request, view)
        except (ValueError, OverflowError, DataError, DjangoValidationError, exceptions.NotFound):
            raise exceptions.ValidationError({"cursor": "This is not a cursor of this list."}) from None
        self.base_url = settings.A2A_PUBLIC_URL + request.get_full_path()
        return page

    def decode_cursor(self, request: Request) -> pagination.Cursor | None:
        cursor = super().decode_cursor(request)
        if cursor and "\0" in str(cursor.position):
            raise ValueError
        return cursor


class TimeFilter(IsoDateTimeFilter):
    """Compares in UTC, since PostgreSQL refuses some offsets that ISO 8601 allows."""

    def filter(self, qs: QuerySet, value: datetime | None) -> QuerySet:
        try:
            return super().filter(qs, value and value.astimezone(UTC))
        except OverflowError:
            raise exceptions.ValidationError({"query": "A time is outside the years 1 to 9999."}) from None


class Serializer(serializers.Serializer):
    """Declare fields in snake_case: the wire has camelCase, and `validated_data` snake_case again.

    A field that does not exist is refused, so that a misspelt setting is never ignored.
    """

    def get_fields(self) -> dict[str, serializers.Field]:
        fields = {}
        for name, field in super().get_fields().items():
            wire_name = to_camel(name) if "_" in name else name
            if wire_name != name:
                field.source = field.source or name
                if isinstance(field, serializers.SerializerMethodField):
                    field.method_name = field.method_name or f"get_{name}"
            fields[wire_name] = field
        return fields

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, Mapping) and (unknown := [name for name in data if name not in self.fields]):
            raise serializers.ValidationError({name[:100]: ["There is no such field."] for name in unknown[:10]})
        return super().to_internal_value(data)

    def to_representation(self, instance: Any) -> Any:
        """Building the fields costs more than using them, so one instance presents for all. It has no context."""
        return super(Serializer, _presenter(type(self))).to_representation(instance)


@cache
def _presenter(kind: type[Serializer]) -> Serializer:
    return kind()


class ModelSerializer(Serializer, serializers.ModelSerializer):
    pass


class View(generics.GenericAPIView):
    """For any management key. Most views want TenantView."""

    authentication_classes = [KeyAuthentication]
    permission_classes = []
    parser_classes = [JSONParser]
    pagination_class = Paging
    filter_backends = [DjangoFilterBackend]
    ordering: tuple[str, ...] = ("-id",)
    actor: Actor

    def initialize_request(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Request:
        # DRF takes a body without a length for an empty one.
        if "chunked" in request.headers.get("Transfer-Encoding", "").lower():
            request.META.setdefault("CONTENT_LENGTH", "1")
        return super().initialize_request(request, *args, **kwargs)

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        """Each view has one media type, whatever is asked for."""
        return super().perform_content_negotiation(request, force=True)

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        self.actor = request.user  # type: ignore[assignment]
        if "\0" in request.path:
            raise exceptions.NotFound
        for name, values in request.query_params.lists():
            if any("\0" in value for value in values):
                raise exceptions.ValidationError({name: "Null characters are not allowed."})

    def filter_queryset(self, queryset: Any) -> Any:
        asked = self.request.query_params.keys() - {Paging.cursor_query_param, Paging.page_size_query_param}
        return super().filter_queryset(queryset) if asked else queryset

    def valid(self, serializer: type[serializers.BaseSerializer] | None = None, *, partial: bool = False) -> Any:
        """The request's body, checked by `serializer` or the view's own."""
        checking = (serializer or self.get_serializer_class())(
            data=self.request.data, partial=partial, context=self.get_serializer_context()
        )
        checking.is_valid(raise_exception=True)
        return checking.validated_data


class OperatorView(View):
    """For what concerns the whole installation."""

    tenant: Any = None

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        self.actor.require_operator()


class TenantView(View):
    """Below /api/v1/tenants/{tenant}/. It sets `self.tenant`, and narrows `queryset` to that tenant's rows."""

    read_role: str = Role.VIEWER
    write_role: str = Role.DEVELOPER
    tenant_field = "tenant"
    tenant: Tenant

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        own = cast(ManagementKey, request.auth).tenant
        self.tenant = own if own and own.slug == kwargs["tenant"] else self.actor.tenants().get(slug=kwargs["tenant"])
        self.actor.require(
            self.tenant, self.read_role if request.method in permissions.SAFE_METHODS else self.write_role
        )

    def get_queryset(self) -> QuerySet:
        if getattr(self, "swagger_fake_view", False):
            return super().get_queryset().none()
        return super().get_queryset().filter(**{self.tenant_field: self.tenant})


class TenantViewSet(viewsets.ViewSetMixin, TenantView):
    """Add DRF's list and retrieve mixins as needed. Handlers get the URL's arguments, so give them `**kwargs`."""


def routes(viewsets_by_prefix: Mapping[str, type[viewsets.ViewSetMixin]]) -> list[Any]:
    """A module's `urlpatterns`, as in `routes({"clients": Clients})`."""
    router = routers.SimpleRouter()
    for prefix, viewset in viewsets_by_prefix.items():
        router.register(prefix, viewset, basename=viewset.__name__.lower())
    return router.urls
