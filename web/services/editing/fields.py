"""The editor's form fields. Each holds what the page shows, and reads a submission back."""

from dataclasses import dataclass
from math import isfinite

from werkzeug.datastructures import MultiDict

from mercury.errors import MercuryError
from mercury.query.criteria import Range, Scale
from mercury.query.wording import format_number

Form = MultiDict[str, str]
_MAX_COUNT = 100_000
_BOUND_NAMES = {"low": ("at_least", "more_than"), "high": ("at_most", "less_than")}


def read_count(form: Form, name: str, label: str, current: int | None, lowest: int) -> int | None:
    """Return None for an empty field, and `current` if `form` lacks the field."""
    if name not in form:
        return current
    if not (text := form[name].strip()):
        return None
    if not (text.isdecimal() and len(text) < 10 and lowest <= int(text) <= _MAX_COUNT):
        raise MercuryError(f"give {label} as a whole number from {lowest} to {_MAX_COUNT:,}")
    return int(text)


@dataclass
class CheckboxGroup:
    """A row of checkboxes: the terms or concepts of an expansion, selected or omitted."""

    name: str
    title: str
    options: list[tuple[str, str, bool]]  # (value, label, checked)

    def read_unchecked(self, form: Form) -> list[str]:
        checked_values = set(form.getlist(self.name))
        return [value for value, _, _ in self.options if value not in checked_values]


@dataclass
class RangeField:
    """A low and a high bound, each a comparison and a number."""

    name: str
    label: str
    unit: str
    value: Range | None

    def get_bound(self, end: str) -> tuple[str, str]:
        """Return the `Range` field and the number shown for `end`, "low" or "high"."""
        for bound_name in _BOUND_NAMES[end]:
            if (number := getattr(self.value, bound_name, None)) is not None:
                return bound_name, format_number(number)
        return _BOUND_NAMES[end][0], ""

    def read_value(self, form: Form) -> Range | None:
        bounds, is_changed = {}, False
        for end, bound_names in _BOUND_NAMES.items():
            shown_name, shown_text = self.get_bound(end)
            bound_name = form.get(f"{self.name}-{end}-bound", shown_name)
            text = form.get(f"{self.name}-{end}", shown_text).strip()
            is_changed |= text != shown_text or (bool(text) and bound_name != shown_name)
            if text:
                bounds[bound_name if bound_name in bound_names else shown_name] = (
                    self._parse_number(text)
                )
        if not is_changed:
            return self.value
        low, high = [*bounds.values(), None, None][:2]
        if low is not None and high is not None and low > high:
            raise MercuryError(f"the lower bound of {self.label} is above the upper; swap them")
        return Range(**bounds) if bounds else None

    def _parse_number(self, text: str) -> float:
        try:
            if isfinite(number := float(text)):
                return number
        except ValueError:
            pass
        raise MercuryError(f"give the bounds of {self.label} as numbers, such as 2.5")


@dataclass
class ScaleField:
    """The lowest and highest grade of an ordered scale."""

    name: str
    label: str
    grades: list[str]  # in rank order
    value: Scale | None

    def read_value(self, form: Form) -> Scale | None:
        shown = self.value or Scale()
        scale = Scale(
            form.get(f"{self.name}-low", shown.at_least) or None,
            form.get(f"{self.name}-high", shown.at_most) or None,
        )
        if scale == Scale():
            return None
        if not scale.list_attributes():
            raise MercuryError(f"the lowest grade of {self.label} is above the highest; swap them")
        return scale
