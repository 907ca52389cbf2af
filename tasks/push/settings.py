"""A tenant's rules for webhooks, and its client certificate."""

from typing import Any

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.translation import gettext as _
from yarl import URL

from a2a_platform.outbound import Forbidden
from a2a_platform.outbound.addresses import literal, normal_host
from a2a_platform.outbound.tls import client_context
from a2a_platform.tenants import audit
from a2a_platform.tenants.actors import Actor
from a2a_platform.tenants.models import Role, Tenant

MAX_HOSTS = 200
_MAX_PEM = 65536


def update(actor: Actor, tenant: Tenant, **fields: Any) -> Tenant:
    """`fields` are among Tenant's `webhook_…` columns. An empty certificate removes the key too."""
    actor.require(tenant, Role.OWNER)
    for name in ("webhook_domains", "webhook_certificate_hosts"):
        if name in fields:
            fields[name] = _hosts(name, fields[name])
    if fields.keys() & {"webhook_certificate", "webhook_certificate_key"}:
        certificate = _pem(fields.get("webhook_certificate", tenant.webhook_certificate))
        key = _pem(fields.get("webhook_certificate_key") or ("" if not certificate else tenant.webhook_certificate_key))
        if certificate or key:
            _check_pair(certificate, key)
        fields |= {"webhook_certificate": certificate, "webhook_certificate_key": key or None}
    for name, value in fields.items():
        setattr(tenant, name, value)
    with transaction.atomic():
        tenant.save(update_fields=list(fields))
        audit.record(actor, tenant, "webhooks.update", tenant, {"changed": sorted(fields)})
    return tenant


def _hosts(field: str, patterns: list[str]) -> list[str]:
    if len(patterns) > MAX_HOSTS:
        raise ValidationError({field: _("At most %(limit)s hosts can be listed.") % {"limit": MAX_HOSTS}})
    hosts = []
    for pattern in patterns:
        bare = pattern.strip().removeprefix("*.")
        try:
            host = normal_host(URL.build(scheme="https", host=normal_host(bare)).raw_host or "")
            literal(host)
        except (ValueError, Forbidden):
            problem = _("“%(host)s” is not a host such as hooks.example.com or *.example.com.")
            raise ValidationError({field: problem % {"host": ascii(pattern[:100])[1:-1]}}) from None
        hosts.append(host if bare == pattern.strip() else f"*.{host}")
    return list(dict.fromkeys(hosts))


def _pem(text: str | None) -> str:
    """As editors save it: perhaps with a byte order mark, or Windows line ends."""
    return "".join(f"{line}\n" for line in (text or "").lstrip("\ufeff").strip().splitlines())


def _check_pair(certificate: str, key: str) -> None:
    try:
        if len(certificate) > _MAX_PEM or "\0" in certificate or "PRIVATE KEY" in certificate:
            raise ValueError
        x509.load_pem_x509_certificates(certificate.encode())
    except ValueError:
        problem = _("Give the certificate and its chain in PEM, without the key.")
        raise ValidationError({"webhook_certificate": problem}) from None
    try:
        client_context(certificate, key)
    except (ValueError, TypeError, OSError, UnsupportedAlgorithm):
        problem = _("Give this certificate's private key in PEM, without a password.")
        raise ValidationError({"webhook_certificate_key": problem}) from None
