"""A form for each runtime. Apart from `AgentForm`'s own, the fields are the runtime's config, under the same names."""

from typing import Any

from django import forms
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from a2a_platform.console.forms.base import Entries, Form, Section
from a2a_platform.console.forms.card import access_field
from a2a_platform.console.forms.fields import Credential, Items, Json, Text, area, flag, hinted
from a2a_platform.tenants.models import Tenant
from agents import definition, runtimes
from agents.models import Agent
from agents.runtimes import installed

_IDENTITY = Section(_("Agent"), "slug access")
_LIMITS = Section(_("Limits"), "maxRunning deadlineSeconds", _("Leave empty for no limit of its own."))
_APPROVAL = _("The caller must approve each call")


def _slug_field() -> Text:
    return Text(
        _("Slug"), _("The last part of its URL. It cannot be changed."), required=True, widget=hinted("my-agent")
    )


def _hosts_field() -> Items:
    return Items(
        _("Hosts that its code may call"),
        _("One on each line, such as api.example.com or *.example.com. * is any public host, and empty is none."),
        initial=["*"],
        widget=area(2),
    )


class HeaderForm(Form):
    name = Text(_("Name"), required=True)
    value = Credential(_("Value"), required=True)

    halves = "name value"


_HEADERS = Entries(HeaderForm, _("Further headers"), _("Add a header"), 20)


class WithHeaders(Form):
    """Headers are a mapping in a config, and a list in a form."""

    def initial_entries(self, name: str) -> list[dict[str, Any]]:
        if name != "headers":
            return super().initial_entries(name)
        return [{"name": header, "value": value} for header, value in self.initial.get(name, {}).items()]

    def document(self) -> dict[str, Any]:
        said = super().document()
        if "headers" in said:
            said["headers"] = {header["name"]: header["value"] for header in said["headers"]}
        return said


class AgentForm(WithHeaders):
    runtime = ""
    can_test = False

    slug = _slug_field()
    access = access_field()
    revision = forms.IntegerField(widget=forms.HiddenInput)
    maxRunning = forms.IntegerField(label=_("Tasks running at once"), required=False)
    deadlineSeconds = forms.IntegerField(label=_("Seconds until an unfinished task fails"), required=False)

    aliases = {"config": ""}

    def __init__(self, tenant: Tenant, agent: Agent | None = None, **options: Any) -> None:
        known = runtimes.named(self.runtime).Config.model_fields.items()
        initial = {field.alias or name: field.default for name, field in known if not field.is_required()}
        if agent:
            initial |= {**definition.of(agent.current), **agent.current.config, "revision": agent.current.number}
        super().__init__(initial=initial, **options)
        self.halves += " maxRunning deadlineSeconds"
        self.sections = (_IDENTITY, *self.sections, _LIMITS)
        for name in ("slug", "access") if agent else ("revision", "maxRunning", "deadlineSeconds"):
            del self.fields[name]
        self.offer(tenant)

    def offer(self, tenant: Tenant) -> None:
        """Fill in the choices that depend on the tenant."""

    def changes(self) -> dict[str, Any]:
        """As the registry takes them."""
        said = self.document()
        own = {name: said.pop(name) for name in AgentForm.base_fields if name in said}
        settings = {name: value for name, value in own.items() if name not in ("slug", "revision")}
        return {**settings, "runtime": self.runtime, "config": said}


class InstalledForm(AgentForm):
    runtime = "installed"

    handler = forms.ChoiceField(label=_("Handler"))

    sections = (Section(_("Code"), "handler"),)

    def offer(self, tenant: Tenant) -> None:
        handlers = installed.handlers(tenant.slug)
        choices = {name: f"{Truncator(agent.card['name']).chars(60)} ({name})" for name, agent in handlers.items()}
        if current := self.initial.get("handler"):
            choices.setdefault(current, current)
        field: Any = self.fields["handler"]
        field.choices = choices
        field.help_text = (
            _("From the modules that the operator listed in A2A_AGENT_MODULES.")
            if choices
            else _("The operator has installed no code for this tenant. Upload your own, or choose another kind.")
        )


class RemoteForm(AgentForm):
    runtime, can_test = "remote", True

    url = Text("URL", _("The agent's URL, or its card's."), required=True, widget=hinted("https://agent.example.com"))
    token = Credential(_("Bearer token"))
    apiKey = Credential(_("API key"))
    clientId = Text(_("OAuth client ID"))
    clientSecret = Credential(_("OAuth client secret"))
    tokenUrl = Text(_("Token endpoint"), _("Only if its card names none."))
    scope = Text(_("Scopes"), _("Separated by spaces."))
    binding = forms.ChoiceField(
        label=_("Protocol"),
        choices=[("auto", _("As its card says")), ("jsonrpc", "JSON-RPC"), ("rest", "REST"), ("0.3", "A2A 0.3")],
    )
    endpointUrl = Text(_("Endpoint"), _("Only if the one in its card is wrong."))
    startSeconds = forms.IntegerField(label=_("Seconds to keep trying to hand a task over"))
    outageSeconds = forms.IntegerField(label=_("Seconds that it may be down during a task"))
    pollSeconds = forms.IntegerField(label=_("Most seconds between two polls"))

    lists = {"headers": _HEADERS}
    sections = (
        Section(_("Remote agent"), "url"),
        Section(
            _("Credentials"),
            "token apiKey clientId clientSecret tokenUrl scope headers",
            _("Give the one kind that it takes, if any. They are stored encrypted, and never shown again."),
        ),
        Section(_("Advanced"), "binding endpointUrl startSeconds outageSeconds pollSeconds", folded=True),
    )
    halves = (
        "token apiKey clientId clientSecret tokenUrl scope binding endpointUrl startSeconds outageSeconds pollSeconds"
    )


class McpServerForm(WithHeaders):
    name = Text(_("Name"), required=True)
    url = Text("URL", required=True, widget=hinted("https://tools.example.com/mcp"))
    token = Credential(_("Bearer token"))
    timeoutSeconds = forms.FloatField(label=_("Seconds for one call"), initial=120)
    tools = Items(_("Tools to offer"), _("Separated by commas."), widget=hinted(_("All of them")))
    withoutApproval = Items(_("Tools that never need approval"))
    approval = flag(_APPROVAL)

    lists = {"headers": _HEADERS}
    halves = "name url token timeoutSeconds tools withoutApproval"


class AgentToolForm(Form):
    agent = Text(_("The agent's slug"), required=True)
    description = Text(_("When the model should use it"), required=True, widget=area(2))
    approval = flag(_APPROVAL)


class LlmForm(AgentForm):
    runtime, can_test = "llm", True

    provider = forms.ChoiceField(label="API", choices=[("openai", _("OpenAI-compatible")), ("anthropic", "Anthropic")])
    baseUrl = Text(_("Base URL"), required=True, widget=hinted("https://api.openai.com/v1"))
    model = Text(_("Model"), required=True)
    apiKey = Credential(_("API key"), _("Leave empty if the server needs none."))
    instructions = Text(_("Instructions"), _("The system prompt."), widget=area(6), strip=False)
    askCaller = flag(_("It may ask the caller a question"))
    outputSchema = Json(_("Schema of the answer"), _("With a JSON Schema of an object here, it answers with data."))
    imageHosts = Items(_("Hosts to fetch images from"), _("Separated by commas."))
    memoryTurns = forms.IntegerField(label=_("Earlier turns that it remembers"))
    memoryCharacters = forms.IntegerField(label=_("Characters that it remembers"))
    maxTurns = forms.IntegerField(label=_("Model calls per task"))
    maxTokens = forms.IntegerField(label=_("Tokens per task"))
    maxOutputTokens = forms.IntegerField(label=_("Output tokens per call"))
    temperature = forms.FloatField(label=_("Temperature"), required=False)
    retries = forms.IntegerField(label=_("Retries"))
    timeoutSeconds = forms.FloatField(label=_("Seconds for one call"))

    lists = {
        "mcpServers": Entries(McpServerForm, _("MCP servers"), _("Add a server"), 20),
        "agents": Entries(AgentToolForm, _("Agents that it may call"), _("Add an agent"), 50),
        "headers": _HEADERS,
    }
    _NUMBERS = "memoryTurns memoryCharacters maxTurns maxTokens maxOutputTokens temperature retries timeoutSeconds"
    sections = (
        Section(_("Model"), "provider baseUrl model apiKey instructions askCaller"),
        Section(_("Tools"), "mcpServers agents"),
        Section(_("Advanced"), f"outputSchema imageHosts {_NUMBERS} headers", folded=True),
    )
    halves = f"provider baseUrl model apiKey {_NUMBERS}"


class BundleForm(AgentForm):
    """For an agent that exists. An upload makes one, and changes its build."""

    runtime = "bundle"

    build = forms.IntegerField(widget=forms.HiddenInput, disabled=True)
    allowedHosts = _hosts_field()

    sections = (Section(_("Network"), "allowedHosts"),)


class UploadForm(Form):
    slug = _slug_field()
    bundle = forms.FileField(
        label=_("Zip file"),
        help_text=_("The folder that “a2a-platform init” makes: agent.py, and its requirements."),
        widget=forms.FileInput({"accept": ".zip"}),
    )


FORMS: dict[str, type[AgentForm]] = {form.runtime: form for form in (InstalledForm, RemoteForm, LlmForm, BundleForm)}
