"""The ways in which the platform's functions refuse what they are given, in one form."""

from django.core.exceptions import NON_FIELD_ERRORS, ValidationError

from a2a_platform.protocol.errors import A2AError, InvalidParams

REFUSALS = (ValidationError, A2AError)


def problems_of(refusal: ValidationError | A2AError) -> list[tuple[str, str]]:
    """Each with its field's path, such as `card.skills[0].id`, which is empty where no one field is at fault."""
    if isinstance(refusal, InvalidParams):
        return list(refusal.violations)
    if isinstance(refusal, A2AError):
        return [("", refusal.message)]
    found = refusal.message_dict if hasattr(refusal, "error_dict") else {"": refusal.messages}
    return [(name.replace(NON_FIELD_ERRORS, ""), problem) for name, problems in found.items() for problem in problems]
