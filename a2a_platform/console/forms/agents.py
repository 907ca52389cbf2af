"""The small forms around an agent."""

from django import forms
from django.utils.translation import gettext_lazy as _

from a2a_platform.console.forms.base import Form
from a2a_platform.console.forms.fields import Text, area, hinted


class SecretForm(Form):
    name = Text(_("Name"), _("Using a name again replaces its value."), required=True, widget=hinted("CRM_TOKEN"))
    value = Text(_("Value"), required=True, widget=area(3, code=True), strip=False)

    def clean_value(self) -> str:
        """Space around a pasted token is a slip, but OpenSSH refuses a key without its last line end."""
        value: str = self.cleaned_data["value"]
        return value if "\n" in value.strip() else value.strip()


class HostNameForm(Form):
    name = Text(_("Host name"), required=True, widget=hinted("agent.example.com"))


class ConfirmedForm(Form):
    """For what cannot be undone."""

    slug = Text("", required=True)

    def __init__(self, slug: str, **options: object) -> None:
        super().__init__(**options)
        self._slug = slug
        self.fields["slug"].label = _("Type “%s” to confirm") % slug

    def clean_slug(self) -> str:
        if self.cleaned_data["slug"] != self._slug:
            raise forms.ValidationError(_("That does not match."))
        return self._slug


class DeleteAgentForm(ConfirmedForm):
    unfinished = forms.ChoiceField(
        label=_("If it has unfinished tasks"),
        choices=[
            ("finish", _("Let them finish first")),
            ("cancel", _("Cancel them")),
        ],
        initial="finish",
        widget=forms.RadioSelect,
    )

    field_order = ["unfinished"]
