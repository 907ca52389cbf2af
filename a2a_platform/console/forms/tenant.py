"""A tenant's settings."""

from typing import Any

from django.utils.translation import gettext_lazy as _

from a2a_platform.console.forms.access import QuotaFields
from a2a_platform.console.forms.base import Form, Section
from a2a_platform.console.forms.fields import Items, Text, area, column, flag, hinted
from a2a_platform.tenants.models import Tenant


def stored(tenant: Tenant, form: type[Form]) -> dict[str, Any]:
    """The form's initial values. A private key is never among them."""
    return {name: getattr(tenant, name) for name in form.base_fields if name != "webhook_certificate_key"}


class NewTenantForm(Form):
    slug = Text(_("Slug"), _("Part of its agents' URLs. It cannot be changed."), required=True, widget=hinted("acme"))
    name = Text(_("Name"))
    unlimited = flag(_("No quotas"), _("Only for a team that you trust with the whole installation's capacity."))

    halves = "slug name"


class GeneralForm(Form):
    name = Text(_("Name"))
    retention_days = column(Tenant, "retention_days", help_text=_("Empty keeps them for ever. Older ones are deleted."))
    key_rotation_days = column(Tenant, "key_rotation_days", help_text=_("Empty rotates only when you ask."))

    halves = "retention_days key_rotation_days"


class QuotasForm(QuotaFields):
    max_running = column(Tenant, "max_running")

    sections = (Section(_("Quotas"), QuotaFields.halves, _("The operator sets these. An empty one is unlimited.")),)


class WebhookRulesForm(Form):
    webhook_domains = Items(
        _("Hosts that may be called"),
        _("One on each line. Empty allows any public host."),
        widget=area(3, placeholder="*.example.com"),
    )
    webhook_require_challenge = flag(
        _("A new webhook must answer a challenge"), _("Anonymous callers always need this, or a listed host.")
    )
    webhook_certificate = Text(_("Certificate and chain, in PEM"), widget=area(4, code=True))
    webhook_certificate_key = Text(
        _("Private key, in PEM"), _("Never shown again. Empty keeps the stored one."), widget=area(3, code=True)
    )
    webhook_certificate_hosts = Items(_("Hosts that are shown the certificate"), _("One on each line."), widget=area(2))

    sections = (
        Section(_("Allowlist"), "webhook_domains webhook_require_challenge"),
        Section(_("Mutual TLS"), "webhook_certificate webhook_certificate_key webhook_certificate_hosts"),
    )
