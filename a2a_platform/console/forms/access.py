"""Clients, invitations, keys and single sign-on."""

from datetime import timedelta
from typing import Any

from django import forms
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from a2a_platform.console.forms.base import Entries, Form, Section
from a2a_platform.console.forms.fields import Credential, Gibibytes, Items, Text, area, column, flag, hinted
from a2a_platform.tenants import clients
from a2a_platform.tenants.actors import Actor
from a2a_platform.tenants.models import Client, IdentityProvider, Role, Scope, Tenant
from a2a_platform.tenants.oidc import providers


class QuotaFields(Form):
    requests_per_second = column(Client, "requests_per_second")
    max_streams = column(Client, "max_streams")
    max_active_tasks = column(Client, "max_active_tasks")
    max_stored_bytes = Gibibytes(label=_("Storage, in GiB"), required=False, min_value=0, max_value=2**23)

    halves = "requests_per_second max_streams max_active_tasks max_stored_bytes max_running"


class ClientForm(QuotaFields):
    name = Text(_("Name"), required=True, widget=hinted(_("The app or service that will call")))
    agents = forms.MultipleChoiceField(label=_("Agents"), required=False, widget=forms.CheckboxSelectMultiple)
    scopes = forms.MultipleChoiceField(
        label=_("Scopes"),
        choices=Scope.choices,
        initial=Scope.values,
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    client_type = forms.ChoiceField(
        label=_("Where it runs"),
        choices=[
            (Client.CLIENT_CONFIDENTIAL, _("On a server, which can keep a secret")),
            (Client.CLIENT_PUBLIC, _("In a browser or on a device, with no secret")),
        ],
        initial=Client.CLIENT_CONFIDENTIAL,
        widget=forms.RadioSelect,
    )
    redirect_uris = Items(
        _("Redirect URIs"), _("One on each line. With one, people can sign in to the app."), widget=area(2)
    )
    reads_users = flag(_("Its own servers may read its users' tasks"))
    external_id = Text(_("Client ID at your identity provider"), _("That provider's tokens then get these grants."))
    webhook_audience = Text(_("Audience of webhook tokens"), _("By default, the webhook's URL."))

    sections = (
        Section(_("Grants"), "name agents scopes"),
        Section(_("End users"), "client_type redirect_uris reads_users external_id", folded=True),
        Section(_("Quotas"), QuotaFields.halves, _("An empty one is half of the tenant's."), folded=True),
        Section(_("Webhooks"), "webhook_audience", folded=True),
    )
    halves = f"{QuotaFields.halves} agents scopes"

    def __init__(self, tenant: Tenant, client: Client | None = None, **options: Any) -> None:
        if client:
            stored = {name: getattr(client, name) for name in clients.FIELDS}
            options["initial"] = stored | {"redirect_uris": client.redirect_uris.split()}
        super().__init__(**options)
        slugs = tenant.agents.existing().order_by("slug").values_list("slug", flat=True)
        agents: Any = self.fields["agents"]
        agents.choices = [(Client.EVERY_AGENT, _("All agents, also future ones")), *((slug, slug) for slug in slugs)]
        if client:
            del self.fields["client_type"]


class RotationForm(Form):
    overlap = forms.TypedChoiceField(
        label=_("The old secret and API key"),
        choices=[
            (24, _("Work for one more day")),
            (7 * 24, _("Work for one more week")),
            (0, _("Stop now, with every token: they have leaked")),
        ],
        coerce=lambda hours: timedelta(hours=int(hours)),
        initial=24,
        widget=forms.RadioSelect,
    )


class InvitationForm(Form):
    note = Text(_("Who it is for"), max_length=200)
    role = forms.ChoiceField(
        label=_("Role"), choices=[*Role.choices, ("", _("End user"))], initial=Role.DEVELOPER, required=False
    )

    halves = "note role"


class ManagementKeyForm(Form):
    name = Text(_("Name"), required=True)
    role = forms.ChoiceField(label=_("Role"), initial=Role.DEVELOPER)
    expires_at = forms.TypedChoiceField(
        label=_("Expires"),
        choices=[(30, _("In 30 days")), (90, _("In 90 days")), (365, _("In a year"))],
        coerce=lambda days: timezone.now() + timedelta(days=int(days)),
        initial=365,
    )

    halves = "role expires_at"

    def __init__(self, actor: Actor, tenant: Tenant | None, **options: Any) -> None:
        super().__init__(**options)
        role: Any = self.fields["role"]
        if tenant:
            role.choices = [(value, label) for value, label in Role.choices if actor.may(tenant, value)]
        else:
            del self.fields["role"]


class RuleForm(Form):
    group = Text(_("Group"), required=True)
    role = forms.ChoiceField(label=_("Role"), choices=Role.choices, initial=Role.VIEWER)

    halves = "group role"


class InstallationRuleForm(RuleForm):
    role = forms.ChoiceField(
        label=_("Role"), choices=[*Role.choices, (providers.OPERATOR_ROLE, _("Operator"))], initial=Role.VIEWER
    )
    tenant = Text(_("Tenant"), _("Its slug. Leave empty for operators."))


class ProviderForm(Form):
    issuer = Text(_("Issuer"), required=True, widget=hinted("https://login.example.com"))
    client_id = column(IdentityProvider, "client_id")
    client_secret = Credential(_("Client secret"))
    scopes = column(IdentityProvider, "scopes")
    groups_claim = column(IdentityProvider, "groups_claim")
    admits_end_users = column(IdentityProvider, "admits_end_users")
    audience = column(IdentityProvider, "audience", help_text=_("With one, agents accept this provider's tokens."))

    lists = {"group_roles": Entries(RuleForm, "", _("Add a rule"), 200)}
    sections = (
        Section(_("OpenID Connect provider"), "issuer client_id client_secret scopes groups_claim"),
        Section(_("Roles of groups"), "group_roles"),
        Section(_("End users"), "admits_end_users audience"),
    )
    halves = "client_id client_secret scopes groups_claim"

    def __init__(self, provider: IdentityProvider | None, **options: Any) -> None:
        if provider:
            stored = {name: getattr(provider, name) for name in providers.FIELDS}
            options["initial"] = stored | {"client_secret": {"sealed": "stored"} if provider.client_secret else None}
        super().__init__(**options)
        self.fields["issuer"].disabled = provider is not None

    def document(self) -> dict[str, Any]:
        said = super().document()
        if isinstance(said["client_secret"], dict):
            del said["client_secret"]
        return said


class InstallationProviderForm(ProviderForm):
    admits_end_users = audience = None

    lists = {"group_roles": Entries(InstallationRuleForm, "", _("Add a rule"), 1000)}
