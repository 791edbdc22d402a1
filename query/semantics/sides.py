"""Attributes added to criteria, and the sides of findings relative to each other."""

from mercury.query.criteria import Criterion, Finding
from mercury.query.semantics.algebra import (
    conjoin_criteria,
    copy_criteria,
    disjoin_criteria,
    iterate_findings,
)
from mercury.schema.attributes import ATTRIBUTES, GROUPS

OPPOSITE_SIDE = {"left": "right", "right": "left"}


def set_attribute(finding: Finding, name: str, removed: tuple[str, ...] = ()) -> None:
    """Attributes are kept in the schema's order."""
    names = {*finding.attributes, name}.difference(removed) | {name}
    if not names.isdisjoint(GROUPS["side"] + GROUPS["region"]):
        names.discard("focal")
    finding.attributes = [each for each in ATTRIBUTES if each in names]


def copy_with(
    criteria: list[Criterion], name: str, removed: tuple[str, ...] = ()
) -> list[Criterion]:
    """A copy in which each concept has the attribute `name`, and none of `removed`."""
    return copy_criteria(criteria, lambda f: set_attribute(f, name, removed) if f.concept else None)


def copy_unmeasured(
    criteria: list[Criterion], name: str, removed: tuple[str, ...] = ()
) -> list[Criterion]:
    """Like `copy_with`, for findings of any count or size."""
    return copy_criteria(copy_with(criteria, name, removed), lambda f: f.measurements.clear())


def build_bilateral(criteria: list[Criterion]) -> list[Criterion]:
    """The finding on the left, and on the right."""
    return conjoin_criteria(copy_with(criteria, side, ("bilateral",)) for side in OPPOSITE_SIDE)


def _remove_sides(criteria: list[Criterion]) -> list[Criterion]:
    findings = list(iterate_findings(copy_criteria(criteria)))
    for finding in findings:
        finding.attributes = [name for name in finding.attributes if name not in GROUPS["side"]]
    return disjoin_criteria([Criterion([finding])] for finding in findings)


def relate_sides(members: list[tuple[list[Criterion], bool]]) -> list[Criterion]:
    """Each member is criteria, and whether they are on the same side as the first member's."""
    assignments = [
        [side if is_same else OPPOSITE_SIDE[side] for _, is_same in members]
        for side in OPPOSITE_SIDE
    ]
    stated = [
        {side for f in iterate_findings(criteria) for side in f.attributes if side in OPPOSITE_SIDE}
        for criteria, _ in members
    ]
    for index, ((criteria, is_same), own) in enumerate(zip(members, stated, strict=True)):
        if len(own) > 1:  # "unilateral spikes" holds as it is, and the spikes have a side
            sideless = [(_remove_sides(criteria), is_same)]
            return conjoin_criteria(
                [criteria, relate_sides(members[:index] + sideless + members[index + 1 :])]
            )
    consistent = [
        sides
        for sides in assignments
        if all(own <= {side} for own, side in zip(stated, sides, strict=True))
    ]
    return disjoin_criteria(
        conjoin_criteria(
            copy_with(criteria, side, GROUPS["side"])
            for (criteria, _), side in zip(members, sides, strict=True)
        )
        for sides in consistent or assignments
    )
