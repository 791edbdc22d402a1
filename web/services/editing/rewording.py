"""Merges a criterion's new wording with the changes to its other fields."""

from msgspec.structs import replace

from mercury.errors import MercuryError
from mercury.query.criteria import (
    Condition,
    Criteria,
    Criterion,
    Finding,
    Group,
    iterate_conditions,
)

_SELECTION_FIELDS = ("omit", "omit_terms", "disputed")  # of a finding; never in its wording
_CONFLICT = "the new wording conflicts with another change in this editor; apply one at a time"


def replace_wording(
    criteria: Criteria, position: int, edited: Criterion, parsed: list[Criterion]
) -> None:
    """Replace the criterion at `position` by `parsed`, keeping the field changes in `edited`."""
    original = criteria.criteria[position]
    targets = [each for item in parsed for each in item.any_of]
    for original_condition, edited_condition in zip(original.any_of, edited.any_of, strict=True):
        target = _find_counterpart(original_condition, targets, len(original.any_of) == 1)
        _merge_condition(original_condition, edited_condition, target)

    is_anchor = any(c.relation and c.relation.other == position for c in criteria.criteria)
    is_negated_conjunction = edited.exclude and not all(each.exclude for each in parsed)
    if len(parsed) > 1 and (is_negated_conjunction or edited.has_timing or is_anchor):
        parsed = [Criterion([Group(parsed)])]
    for criterion in parsed:
        criterion.exclude |= edited.exclude
        criterion.stated_absent |= edited.stated_absent
        if criterion.relation:
            criterion.relation.other += position
    _merge_timing(original, edited, parsed[0])
    for criterion in criteria.criteria:
        if criterion.relation and criterion.relation.other > position:
            criterion.relation.other += len(parsed) - 1
    criteria.criteria[position : position + 1] = parsed


def _get_identity(condition: Condition) -> tuple[type, str | None]:
    return type(condition), getattr(condition, "concept", getattr(condition, "name", None))


def _find_counterpart(
    original: Condition, targets: list[Condition], is_only_alternative: bool
) -> Condition | None:
    """The reworded condition with the same concept or name, else the only one of its kind."""
    for target in iterate_conditions([Criterion(targets)]):
        if _get_identity(target) == _get_identity(original):
            return target
    same_kind = [target for target in targets if type(target) is type(original)]
    return same_kind[0] if is_only_alternative and len(same_kind) == 1 else None


def _merge_condition(original: Condition, edited: Condition, target: Condition | None) -> None:
    """A three-way merge of each field into `target`. Raises rather than drop a change."""
    is_same = target is not None and _get_identity(target) == _get_identity(original)
    for name in original.__struct_fields__:
        before, after = getattr(original, name), getattr(edited, name)
        if isinstance(original, Finding) and name in _SELECTION_FIELDS:
            if is_same:
                setattr(target, name, after or getattr(target, name))
            elif after and after != before:
                raise MercuryError(
                    f"the new wording does not name {original.concept}, so the ticks under it "
                    "cannot apply; apply one change at a time"
                )
        elif after != before:
            if target is None or getattr(target, name) not in (before, after):
                raise MercuryError(_CONFLICT)
            setattr(target, name, after)


def _merge_timing(original: Criterion, edited: Criterion, target: Criterion) -> None:
    """Timing in the wording replaces that of an unchanged field."""
    untimed = replace(target, occurrence=None, ordinal=None, at_least=1, relation=None)
    for names in (("occurrence", "ordinal"), ("at_least",), ("relation",)):
        default, before, after, worded = (
            [getattr(each, name) for name in names] for each in (untimed, original, edited, target)
        )
        if worded == default:
            for name, value in zip(names, after, strict=True):
                setattr(target, name, value)
        elif after not in (before, worded, default):
            raise MercuryError(_CONFLICT)
