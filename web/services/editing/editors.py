"""The editor of one criterion: the fields that it shows, and the edited copy that they give."""

from copy import deepcopy
from typing import Any

import msgspec
from msgspec.structs import replace

from mercury.errors import MercuryError
from mercury.query.criteria import Condition, Criteria, Criterion, Finding, Group, Range, Relation
from mercury.query.wording import describe_order, list_timings
from mercury.ranking.explain.warnings import Expansion, Reading
from mercury.ranking.index import Index
from mercury.schema.attributes import ATTRIBUTES, GROUPS
from mercury.schema.measurements import MEASUREMENTS
from mercury.text.lexicon.concepts import TYPES, split_term
from mercury.web.services.editing.fields import (
    CheckboxGroup,
    Form,
    RangeField,
    ScaleField,
    read_count,
)

_EDITED_SUFFIX = " (edited)"
_SCALES = {
    group: sorted(grades, key=lambda grade: ATTRIBUTES[grade].rank or 0)
    for group, names in GROUPS.items()
    if (grades := [name for name in names if ATTRIBUTES[name].rank])
}


def _format_conditions(index: Index, conditions: list[Condition]) -> str:
    return index.format_question(Criteria([Criterion(conditions)]))


def is_reworded(form: Form, name: str, shown_text: str) -> bool:
    return form.get(name, shown_text).split() != shown_text.split()


class FindingEditor:
    """Synonyms, narrower concepts, measurements and scales of a finding with a concept."""

    def __init__(self, index: Index, finding: Finding, expansion: Expansion) -> None:
        self.finding, self.expansion, self.key = finding, expansion, expansion.condition
        lexicon = index.snapshot.lexicon
        concept_type = TYPES[lexicon.concepts[lexicon.get_concept_id(expansion.concept)].type]
        ranges = finding.get_ranges()
        self.ranges = {
            name: RangeField(f"range-{self.key}-{name}", name, each.unit.id, ranges.get(name))
            for name, each in MEASUREMENTS.items()
            if name in ranges
            or name == expansion.concept
            or (concept_type != "measure" and concept_type in each.concept_types)
        }
        scales = {ATTRIBUTES[s.at_least or s.at_most or ""].group: s for s in finding.scales}
        self.scales = [
            ScaleField(f"scale-{self.key}-{group}", group, grades, scales.get(group))
            for group, grades in _SCALES.items()
            if group in scales or concept_type in ATTRIBUTES[grades[0]].concept_types
        ]
        narrower = sorted(expansion.narrower, key=str.lower)
        self.checkbox_groups = [
            self._build_group("terms", "Synonyms", expansion.synonyms, finding.omit_terms),
            self._build_group("narrower", "Narrower concepts", narrower, finding.omit),
            self._build_group("disputed", "Counted only as possible", expansion.disputed, []),
        ]

    def _build_group(
        self, name: str, title: str, selected: list[str], omitted: list[str]
    ) -> CheckboxGroup:
        options = [(each, split_term(each)[0], each in selected) for each in omitted + selected]
        return CheckboxGroup(f"{name}-{self.key}", title, options)

    def read_condition(self, form: Form) -> Finding:
        terms, narrower, disputed = (each.read_unchecked(form) for each in self.checkbox_groups)
        is_disputed = f"sure-{self.key}" in form
        edited = replace(
            self.finding, omit_terms=terms, omit=narrower + disputed, disputed=is_disputed
        )
        scales = [field.read_value(form) for field in self.scales]
        if scales != [field.value for field in self.scales]:
            edited.scales = [scale for scale in scales if scale]
        read_ranges = {name: field.read_value(form) for name, field in self.ranges.items()}
        ranges = {name: value for name, value in read_ranges.items() if value is not None}
        if ranges != self.finding.get_ranges():
            (value_name,) = Finding(edited.concept, value=Range()).get_ranges()
            edited.value, edited.measurements = ranges.pop(value_name, None), ranges
        return edited


class GroupEditor:
    """The items of a group or definition, and how many of them must be met."""

    def __init__(self, index: Index, group: Group, condition_index: int) -> None:
        self._index, self.group, self.key = index, group, condition_index
        self.ignored_words: list[str] = []  # of the items that `read_condition` has parsed
        self.texts = [_format_conditions(index, item.any_of) for item in group.criteria]
        self.timings = [
            list_timings(item)
            + [f"{describe_order(r)} item {r.other + 1}" for r in [item.relation] if r]
            for item in group.criteria
        ]

    def read_condition(self, form: Form) -> Group:
        group, key = deepcopy(self.group), self.key
        if f"least-{key}" not in form:
            return group
        for position, (item, text) in enumerate(zip(group.criteria, self.texts, strict=True)):
            name = f"item-{key}-{position}"
            item.exclude = form.get(f"{name}-sense") == "without"
            item.stated_absent &= item.exclude
            item.points = read_count(form, f"{name}-points", "the points", item.points, 1) or 1
            if is_reworded(form, name, text) and f"{name}-remove" not in form:
                parsed = self._parse_item(form[name])
                item.exclude |= parsed.exclude
                item.any_of = [Group([parsed])] if parsed.has_timing else parsed.any_of
        items = Criteria(group.criteria)
        for position in reversed(range(len(self.texts))):
            if f"item-{key}-{position}-remove" in form:
                items.remove(position)
        if added_text := form.get(f"item-{key}-new", "").strip():
            group.criteria.append(self._parse_item(added_text))
        if not group.criteria:
            raise MercuryError("a group needs at least one item; remove the criterion instead")
        if group.name and group.criteria != self.group.criteria:
            group.name = group.name.removesuffix(_EDITED_SUFFIX) + _EDITED_SUFFIX
            group.stated_measure = None
        group.at_least = read_count(form, f"least-{key}", "the lowest score", None, 0)
        group.at_most = read_count(form, f"most-{key}", "the highest score", None, 0)
        if group.at_most is not None and (group.at_least or 0) > group.at_most:
            raise MercuryError("the lowest score is above the highest; swap them")
        group.same_report = f"same-{key}" in form
        return group

    def _parse_item(self, text: str) -> Criterion:
        parsed = self._index.parse(text)
        self.ignored_words += parsed.ignored
        criteria = parsed.criteria
        return criteria[0] if len(criteria) == 1 else Criterion([Group(criteria)])


class CriterionEditor:
    def __init__(self, index: Index, criterion: Criterion, reading: Reading) -> None:
        self.criterion = criterion
        # Omissions stay out of the wording, because checkboxes control them.
        self.text = _format_conditions(
            index,
            [
                replace(each, omit=[], omit_terms=[], disputed=False)
                if isinstance(each, Finding)
                else each
                for each in criterion.any_of
            ],
        )
        expansions = {expansion.condition: expansion for expansion in reading.expansions}
        self.findings = [
            FindingEditor(index, condition, expansions[position])
            for position, condition in enumerate(criterion.any_of)
            if isinstance(condition, Finding) and condition.concept
        ]
        self.groups = [
            GroupEditor(index, condition, position)
            for position, condition in enumerate(criterion.any_of)
            if isinstance(condition, Group)
        ]
        relation = criterion.relation
        self.hours = RangeField("hours", "hours apart", "h", relation.hours if relation else None)

    def read_criterion(self, form: Form) -> Criterion:
        """Return the criterion with every field applied except its wording."""
        conditions = list(self.criterion.any_of)
        editors: list[FindingEditor | GroupEditor] = [*self.findings, *self.groups]
        for editor in editors:
            conditions[editor.key] = editor.read_condition(form)
        occurrence: Any = form.get("occurrence") or None
        is_ordinal = bool(occurrence and occurrence.isdecimal())
        return replace(
            self.criterion,
            any_of=conditions,
            stated_absent=self.criterion.exclude and "stated_absent" in form,
            occurrence=None if is_ordinal else occurrence,
            ordinal=read_count(form, "occurrence", "the EEG", None, 1) if is_ordinal else None,
            at_least=read_count(form, "at_least", "the number of EEGs", None, 1) or 1,
            relation=self._read_relation(form),
        )

    def _read_relation(self, form: Form) -> Relation | None:
        current = self.criterion.relation
        details = {
            "within_days": read_count(form, "within_days", "the days", None, 0),
            "hours": self.hours.read_value(form),
            "same_report": {"true": True, "false": False}.get(form.get("same_report", "")),
        }
        if not form.get("order"):
            is_changed = any(
                value not in (None, getattr(current, name, None)) for name, value in details.items()
            )
            if is_changed:
                raise MercuryError("choose the timing too: before, after, or before or after")
            return None
        if not form.get("other"):
            raise MercuryError("choose the criterion that the timing is relative to")
        try:
            anchor = {"order": form["order"], "other": form["other"]}
            return replace(msgspec.convert(anchor, Relation, strict=False), **details)
        except msgspec.ValidationError:
            raise MercuryError("that is not a timing; load the page again") from None
