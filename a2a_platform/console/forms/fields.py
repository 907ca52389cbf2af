"""The kinds of input that Django has no field for."""

from typing import Any

from django import forms
from django.db import models
from django.utils.translation import gettext_lazy as _

from a2a_platform.console.templatetags.console import pretty
from a2a_platform.protocol import json

_GIB = 1024**3


def area(rows: int, *, code: bool = False, placeholder: str = "") -> forms.Textarea:
    attributes: dict[str, Any] = {"rows": rows, "placeholder": placeholder}
    return forms.Textarea(attributes | ({"class": "mono", "spellcheck": "false"} if code else {}))


def hinted(placeholder: Any) -> forms.TextInput:
    return forms.TextInput({"placeholder": placeholder})


def column(model: type[models.Model], name: str, **options: Any) -> Any:
    return model._meta.get_field(name).formfield(**options)  # type: ignore[union-attr]


def flag(label: Any, help_text: Any = "") -> forms.BooleanField:
    return forms.BooleanField(label=label, help_text=help_text, required=False)


class Text(forms.CharField):
    def __init__(self, label: Any, help_text: Any = "", *, required: bool = False, **options: Any) -> None:
        super().__init__(label=label, help_text=help_text, required=required, **options)

    def to_python(self, value: Any) -> Any:
        # Browsers send every line end as CRLF.
        return (super().to_python(value) or "").replace("\r\n", "\n")


class Items(Text):
    """A list of strings: one on each line of a text area, or else separated by commas."""

    @property
    def _separator(self) -> str:
        return "\n" if isinstance(self.widget, forms.Textarea) else ", "

    def prepare_value(self, value: Any) -> Any:
        return self._separator.join(value) if isinstance(value, list) else value

    def to_python(self, value: Any) -> Any:
        return [item.strip() for item in super().to_python(value).split(self._separator[0]) if item.strip()]

    def run_validators(self, value: Any) -> None:
        super().run_validators("".join(value))

    def has_changed(self, initial: Any, data: Any) -> bool:
        return self.to_python(self.prepare_value(initial)) != self.to_python(data)


class Json(Text):
    def __init__(self, label: Any, help_text: Any = "", rows: int = 3) -> None:
        super().__init__(label, help_text, widget=area(rows, code=True))

    def prepare_value(self, value: Any) -> Any:
        return pretty(value) if isinstance(value, dict) else value

    def to_python(self, value: Any) -> Any:
        text = super().to_python(value)
        try:
            return json.parse(text) if text else None
        except ValueError as error:
            raise forms.ValidationError(_("This is not valid JSON: %s") % error) from None


class CredentialInput(forms.TextInput):
    """A stored credential is never sent to the browser. Its reference goes, on a box that keeps it."""

    template_name = "console/forms/credential.html"

    def value_from_datadict(self, data: Any, files: Any, name: str) -> Any:
        reference = data.get(f"{name}-keep")
        return data.get(name, "").strip() or ({"sealed": reference} if reference else None)

    def format_value(self, value: Any) -> Any:
        return value


class Credential(forms.Field):
    widget = CredentialInput

    def __init__(self, label: Any, help_text: Any = "", *, required: bool = False) -> None:
        super().__init__(label=label, help_text=help_text, required=required)


class Gibibytes(forms.FloatField):
    """Its value is in bytes."""

    def prepare_value(self, value: Any) -> Any:
        return f"{value / _GIB:.16g}" if isinstance(value, int) else value

    def clean(self, value: Any) -> int | None:
        amount = super().clean(value)
        return None if amount is None else round(amount * _GIB)
