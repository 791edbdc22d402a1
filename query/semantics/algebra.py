"""Boolean operations on lists of criteria. A list is a conjunction."""

from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy

from mercury.errors import MercuryError
from mercury.query.criteria import (
    MAX_CONDITIONS,
    Condition,
    Criterion,
    Finding,
    Group,
    iterate_conditions,
)


def is_plain(criterion: Criterion) -> bool:
    """An inclusion without timing or weight, which is therefore just its alternatives."""
    return not (criterion.exclude or criterion.has_timing or criterion.points > 1)


def conjoin_criteria(conjunctions: Iterable[list[Criterion]]) -> list[Criterion]:
    """Relations are renumbered in place. A negative `other` is a reference, and is kept."""
    joined: list[Criterion] = []
    for criteria in conjunctions:
        for criterion in criteria:
            if criterion.relation and criterion.relation.other >= 0:
                criterion.relation.other += len(joined)
        joined += criteria
    return joined


def resolve_references(criteria: list[Criterion]) -> list[Criterion]:
    """ "Criterion N" is held as `other = -N` until its list is complete."""
    for criterion in criteria:
        if criterion.relation and criterion.relation.other < 0:
            criterion.relation.other = -criterion.relation.other - 1
    return criteria


def list_alternatives(criteria: list[Criterion]) -> list[Condition]:
    """The conjunction as the `any_of` of one criterion."""
    if len(criteria) == 1 and is_plain(criteria[0]):
        return criteria[0].any_of
    return [Group(resolve_references(criteria))]


def disjoin_criteria(conjunctions: Iterable[list[Criterion]]) -> list[Criterion]:
    """An empty conjunction is true, and so is a disjunction that has one."""
    alternatives = list(conjunctions)
    if len(alternatives) == 1 or not all(alternatives):
        return min(alternatives, key=len)
    conditions: list[Condition] = []
    for criteria in alternatives:
        conditions += [c for c in list_alternatives(criteria) if c not in conditions]
    return [Criterion(conditions)]


def collapse_criteria(criteria: list[Criterion]) -> Criterion:
    """The conjunction as one criterion."""
    return criteria[0] if len(criteria) == 1 else Criterion(list_alternatives(criteria))


def negate_criteria(criteria: list[Criterion], splits_alternatives: bool = True) -> list[Criterion]:
    """ "Not (A or B)" is one exclusion each, unless `splits_alternatives` is false."""
    criterion = collapse_criteria(criteria)
    if is_plain(criterion) and splits_alternatives:
        return [Criterion([condition], exclude=True) for condition in criterion.any_of]
    if criterion.stated_absent:
        criterion = Criterion([Group([criterion])])
    criterion.exclude = not criterion.exclude
    return [criterion]


def iterate_findings(criteria: list[Criterion]) -> Iterator[Finding]:
    """The findings that the question itself names: not those inside a named definition."""
    for criterion in criteria:
        for condition in criterion.any_of:
            if isinstance(condition, Finding):
                yield condition
            elif isinstance(condition, Group) and not condition.name:
                yield from iterate_findings(condition.criteria)


def copy_criteria(
    criteria: list[Criterion], edit: Callable[[Finding], object] | None = None
) -> list[Criterion]:
    """A deep copy, with `edit` applied to each finding. The limit stops exponential growth."""
    if sum(1 for _ in iterate_conditions(criteria)) > MAX_CONDITIONS // 2:
        raise MercuryError(f"the question has over {MAX_CONDITIONS:,} conditions; simplify it")
    copied = deepcopy(criteria)
    for finding in iterate_findings(copied) if edit else ():
        edit(finding)  # type: ignore[misc]
    return copied
