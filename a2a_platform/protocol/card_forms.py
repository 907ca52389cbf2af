"""A card's other forms: as 0.3 wrote it, as both versions read it, and as it is signed."""

from typing import Any

import rfc8785

from a2a_platform.protocol.base import Struct
from a2a_platform.protocol.card import AgentCard

CARD_PATH = "/.well-known/agent-card.json"

_SCHEME_FIELDS = {
    "apiKey": "apiKeySecurityScheme",
    "http": "httpAuthSecurityScheme",
    "oauth2": "oauth2SecurityScheme",
    "openIdConnect": "openIdConnectSecurityScheme",
    "mutualTLS": "mtlsSecurityScheme",
}
_SCHEME_TYPES = {field: kind for kind, field in _SCHEME_FIELDS.items()}


def read_card(card: Any) -> AgentCard:
    """A card of either version, or of both at once, as 1.0. Raises InvalidParams, naming the field."""
    return AgentCard.from_wire(_upgraded(card) if isinstance(card, dict) else card)


def _upgraded(card: Struct) -> Struct:
    """Whatever has the wrong type is passed on as it is, for validation to name."""
    card = _with_requirements(card)
    if isinstance(card.get("skills"), list):
        card["skills"] = [_with_requirements(skill) if isinstance(skill, dict) else skill for skill in card["skills"]]
    if card.get("url") and not (card.get("supportedInterfaces") or card.get("supported_interfaces")):
        others = card.get("additionalInterfaces")
        offered = [{"url": card["url"], "transport": card.get("preferredTransport") or "JSONRPC"}]
        offered += [item for item in others if item not in offered] if isinstance(others, list) else []
        version = card.get("protocolVersion") or "0.3"
        card["supportedInterfaces"] = [
            {"url": item.get("url"), "protocolBinding": item.get("transport"), "protocolVersion": version}
            for item in offered
            if isinstance(item, dict)
        ]
    if card.get("supportsAuthenticatedExtendedCard") and isinstance(card.setdefault("capabilities", {}), dict):
        card["capabilities"] = {"extendedAgentCard": True, **card["capabilities"]}
    if isinstance(card.get("securitySchemes"), dict):
        card["securitySchemes"] = {name: _upgraded_scheme(scheme) for name, scheme in card["securitySchemes"].items()}
    return card


def _with_requirements(holder: Struct) -> Struct:
    security = holder.get("security")
    if "securityRequirements" in holder or not isinstance(security, list):
        return dict(holder)
    requirements = [
        {"schemes": {name: {"list": scopes} for name, scopes in option.items()}} if isinstance(option, dict) else option
        for option in security
    ]
    return {**holder, "securityRequirements": requirements}


def _upgraded_scheme(scheme: Any) -> Any:
    field = _SCHEME_FIELDS.get(str(scheme.get("type"))) if isinstance(scheme, dict) else None
    if field is None or field in scheme:
        return scheme
    inner = {"location": scheme.get("in"), **scheme}
    if isinstance(flows := scheme.get("flows"), dict):
        # 1.0 has room for one flow. A server reading the card can use only client credentials.
        offered = [name for name in ("clientCredentials", *flows) if flows.get(name)]
        inner["flows"] = {name: flows[name] for name in offered[:1]}
    return {field: inner}


def for_both_versions(card: Struct) -> Struct:
    """A 1.0 card that lists a 0.3 interface, with the fields that 0.3 clients read beside its own."""
    old = next(item for item in card["supportedInterfaces"] if item["protocolVersion"] == "0.3")
    both = {**card, "url": old["url"], "preferredTransport": old["protocolBinding"], "protocolVersion": "0.3.0"}
    both["securitySchemes"] = {name: _both_schemes(scheme) for name, scheme in card["securitySchemes"].items()}
    if requirements := card.get("securityRequirements"):
        both["security"] = [
            {name: scopes.get("list", []) for name, scopes in option["schemes"].items()} for option in requirements
        ]
    if card["capabilities"].get("extendedAgentCard"):
        both["supportsAuthenticatedExtendedCard"] = True
    return both


def _both_schemes(scheme: Struct) -> Struct:
    # The Python SDK reads the 0.3 form where it finds both, so that form must lose nothing that was signed.
    ((field, inner),) = scheme.items()
    old = {("in" if name == "location" else name): value for name, value in inner.items()}
    return {**scheme, "type": _SCHEME_TYPES[field], **old}


def signed_bytes(card: Struct) -> bytes:
    """What a 1.0 card's signature covers: RFC 8785 over all but its empty values, as the official SDKs compute it."""
    return rfc8785.dumps(_without_empty({**card, "signatures": None}))


def _without_empty(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: kept for name, item in value.items() if (kept := _without_empty(item)) is not None} or None
    if isinstance(value, list):
        return [kept for item in value if (kept := _without_empty(item)) is not None] or None
    return None if value == "" else value
