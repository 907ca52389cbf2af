"""The card's form, and the import of a card."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from a2a_platform.console.forms.base import Entries, Form, Section
from a2a_platform.console.forms.fields import Items, Json, Text, area, flag, hinted
from agents import profile
from agents.models import Revision

ACCESS = [
    (Revision.Access.PRIVATE.value, _("Private: only clients with a grant, by OAuth or API key")),
    (Revision.Access.PUBLIC.value, _("Public: anyone, without credentials")),
]
_COMMAS = _("Separated by commas.")


def access_field() -> forms.ChoiceField:
    return forms.ChoiceField(label=_("Who may call it"), choices=ACCESS, initial="private", widget=forms.RadioSelect)


class SkillForm(Form):
    id = Text(_("ID"), required=True)
    name = Text(_("Name"), required=True)
    description = Text(_("Description"), required=True, widget=area(2))
    tags = Items(_("Tags"), _COMMAS, required=True)
    examples = Items(_("Examples"), _("One on each line. The playground offers them."), widget=area(2))
    inputModes = Items(_("Input modes"), widget=hinted(_("The agent's own")))
    outputModes = Items(_("Output modes"), widget=hinted(_("The agent's own")))

    halves = "id name inputModes outputModes"


class ExtensionForm(Form):
    uri = Text("URI", required=True, widget=hinted("https://example.com/ext/v1"))
    description = Text(_("Description"), widget=area(2))
    params = Json(_("Parameters"), _("A JSON object."), rows=2)
    required = flag(_("Refuse callers that do not activate it"))


class CardForm(Form):
    """Shows the whole card, and saves only what differs from the runtime's own, which the rest goes on following."""

    revision = forms.IntegerField(widget=forms.HiddenInput)
    name = Text(_("Name"))
    version = Text(_("Version"))
    description = Text(_("Description"), widget=area(3))
    provider_organization = Text(_("Provider"))
    provider_url = Text(_("Provider's URL"))
    documentationUrl = Text(_("Documentation URL"))
    iconUrl = Text(_("Icon URL"))
    defaultInputModes = Items(_("Input modes"), widget=hinted("text/plain, image/*"))
    defaultOutputModes = Items(_("Output modes"), widget=hinted("text/plain"))
    access = access_field()
    allowedOrigins = Items(
        _("Web pages that may call it"),
        _("One origin on each line, or * for all."),
        widget=area(2, placeholder="https://app.example.com"),
    )

    lists = {
        "skills": Entries(SkillForm, "", _("Add a skill"), 500),
        "extensions": Entries(ExtensionForm, "", _("Add an extension"), 50),
    }
    sections = (
        Section(_("About"), "name version description provider_organization provider_url documentationUrl iconUrl"),
        Section(_("Modes"), "defaultInputModes defaultOutputModes", _("Media types, separated by commas.")),
        Section(_("Skills"), "skills"),
        Section(_("Extensions"), "extensions"),
        Section(_("Security"), "access allowedOrigins", _("The platform writes the card's security schemes.")),
    )
    halves = (
        "name version provider_organization provider_url documentationUrl iconUrl defaultInputModes defaultOutputModes"
    )
    aliases = {"card": "", "extendedCard": "", "capabilities": "", "provider.": "provider_"}

    def __init__(self, revision: Revision, *, extended: bool, **options: Any) -> None:
        self._extended = extended
        self._below = {} if extended else revision.runtime_card
        shown = (revision.extended_card or {}) if extended else revision.profile
        initial = {
            **shown,
            **{f"provider_{name}": value for name, value in shown.get("provider", {}).items()},
            "extensions": profile.extensions(shown),
            "revision": revision.number,
            "access": revision.access,
            "allowedOrigins": revision.allowed_origins,
        }
        super().__init__(initial=initial, **options)
        if extended:
            del self.fields["access"], self.fields["allowedOrigins"]

    def changes(self) -> dict[str, Any]:
        """As the registry takes them."""
        said = self.document()
        del said["revision"]
        security: dict[str, Any] = {name: said.pop(name) for name in ("access", "allowedOrigins") if name in said}
        provider = {name: said.pop(f"provider_{name}") for name in ("organization", "url")}
        extensions = [_filled(extension) for extension in said.pop("extensions")]
        said |= {"provider": provider if any(provider.values()) else None, "skills": list(map(_filled, said["skills"]))}
        card = {name: value for name, value in _filled(said).items() if value != self._below.get(name)}
        for name in ("documentationUrl", "iconUrl"):
            if not said[name] and (self._below.get(name) or self.initial.get(name) == ""):
                card[name] = ""
        if extensions != profile.extensions(self._below):
            card["capabilities"] = {"extensions": extensions}
        return {"extendedCard": card or None} if self._extended else {"card": card, **security}


def _filled(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}


class ImportForm(Form):
    card = forms.FileField(label=_("A card's file"), required=False, widget=forms.FileInput({"accept": ".json"}))
    url = Text(_("Or the URL of a card, or of its agent"), widget=hinted("https://agent.example.com"))

    def clean(self) -> None:
        if not self.errors and bool(self.cleaned_data["card"]) == bool(self.cleaned_data["url"]):
            raise forms.ValidationError(_("Give either a file or a URL."))
