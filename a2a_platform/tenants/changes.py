"""Validating and saving the fields that a caller asked to change."""

from collections.abc import Collection, Mapping
from typing import Any

from django.core.exceptions import ValidationError
from django.db import IntegrityError, models, transaction
from django.utils.translation import gettext as _


def assign(row: models.Model, fields: Mapping[str, Any], allowed: Collection[str]) -> dict[str, Any]:
    """Set and validate `fields`. Returns those that differ from what is stored, for the audit log."""
    if unknown := set(fields) - set(allowed):
        raise TypeError(f"Not fields that can be set here: {sorted(unknown)}")
    # A form may have put its values on `row` already.
    stored = type(row)._default_manager.filter(pk=row.pk).values(*fields).get() if row.pk and fields else {}
    for name, value in fields.items():
        setattr(row, name, value)
    row.clean_fields(exclude=[field.name for field in row._meta.fields if field.name not in fields])
    return {name: getattr(row, name) for name in fields if name not in stored or stored[name] != getattr(row, name)}


def save(row: models.Model, changed: Collection[str], *, unique: str) -> None:
    """Write only what changed. The database judges `unique`, since two requests can race."""
    try:
        with transaction.atomic():
            row.save(update_fields=list(changed) if row.pk else None)
    except IntegrityError:
        raise ValidationError({unique: _("This is already taken.")}) from None
