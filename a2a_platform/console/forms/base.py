"""Forms that may hold lists of smaller forms. They only read what was typed: the platform's functions judge it, and
each problem that those name by its path is put beside its field.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django import forms
from django.forms.formsets import DELETION_FIELD_NAME

from a2a_platform.console.forms.fields import Items
from a2a_platform.console.problems import REFUSALS, problems_of

_PATH = re.compile(r"(?P<name>\w*)(?:\[(?P<index>\d+)\])?\.?(?P<rest>.*)", re.DOTALL)


@dataclass(frozen=True)
class Entries:
    form: type["Form"]
    label: Any
    add: Any
    limit: int


@dataclass(frozen=True)
class Section:
    title: Any
    names: str
    help_text: Any = ""
    folded: bool = False


class EntrySet(forms.BaseFormSet):
    deletion_widget = forms.HiddenInput
    entries: Entries

    @cached_property
    def kept(self) -> list[Any]:
        """Without those that were removed, or added and left blank."""
        return [form for form in self.forms if form.cleaned_data and not form.cleaned_data.get(DELETION_FIELD_NAME)]


class Form(forms.Form):
    lists: dict[str, Entries] = {}
    sections: Sequence[Section] = ()
    # The fields that take half a row.
    halves = ""
    # How the start of a problem's path is spelled among the fields' names.
    aliases: dict[str, str] = {}

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.sets: dict[str, Any] = {}
        for name, entries in self.lists.items():
            kind = forms.formset_factory(
                entries.form, EntrySet, extra=0, can_delete=True, max_num=entries.limit, absolute_max=entries.limit
            )
            data = self.data if self.is_bound else None
            self.sets[name] = kind(data, prefix=self.add_prefix(name), initial=self.initial_entries(name))
            self.sets[name].entries = entries

    def initial_entries(self, name: str) -> list[dict[str, Any]]:
        return self.initial.get(name) or []

    def is_valid(self) -> bool:
        return all([super().is_valid(), *(entries.is_valid() for entries in self.sets.values())])

    def document(self) -> dict[str, Any]:
        """What a valid form says."""
        found = {name: value for name, value in self.cleaned_data.items() if name != DELETION_FIELD_NAME}
        for name, field in self.fields.items():
            # An item that holds the separator would come apart, though nobody touched it.
            if isinstance(field, Items) and name in self.initial and name not in self.changed_data:
                found[name] = self.initial[name]
        return found | {name: [form.document() for form in entries.kept] for name, entries in self.sets.items()}

    @contextmanager
    def reporting(self) -> Iterator[None]:
        try:
            yield
        except REFUSALS as refusal:
            for path, problem in problems_of(refusal):
                self.report(path, problem)

    def report(self, path: str, problem: str) -> None:
        for start, spelled in self.aliases.items():
            if path.startswith(start):
                path = spelled + path.removeprefix(start).lstrip(".")
        step = _PATH.fullmatch(path)
        assert step
        name, index, rest = step.groups()
        if entries := self.sets.get(name):
            if index and int(index) < len(entries.kept):
                entries.kept[int(index)].report(rest, problem)
            else:
                entries.non_form_errors().append(f"{rest.removesuffix('.[key]')}: {problem}" if rest else problem)
        elif name in self.fields and not self[name].is_hidden:
            self.add_error(name, problem)
        else:
            self.add_error(None, f"{path}: {problem}" if path else problem)

    @property
    def error_id(self) -> str:
        return f"{self.add_prefix('form')}_error"

    def problems(self) -> dict[str, list[Any]]:
        """By the id of the element that shows them."""
        found = {f"{field.auto_id}_error": list(field.errors) for field in self.visible_fields()}
        found[self.error_id] = list(self.non_field_errors())
        for entries in self.sets.values():
            found[f"{entries.prefix}_error"] = list(entries.non_form_errors())
            for form in entries.forms:
                if not form[DELETION_FIELD_NAME].value():
                    found |= form.problems()
        return {where: problems for where, problems in found.items() if problems}

    def items(self, names: Sequence[str] = ()) -> list[dict[str, Any]]:
        """Fields and lists, for the template."""
        return [
            {"set": self.sets[name]}
            if name in self.sets
            else {"field": self[name], "half": name in self.halves.split()}
            for name in names or [*(field.name for field in self.visible_fields()), *self.sets]
            if name in self.sets or name in self.fields
        ]

    def panels(self) -> Iterator[dict[str, Any]]:
        for section in self.sections or [Section("", "")]:
            if items := self.items(section.names.split()):
                yield {"section": section, "items": items, "open": self.is_bound and not self.is_valid()}
