"""The criteria tree, with its names resolved against one index."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mercury.errors import MercuryError
from mercury.indexer.reader.selectors import Selector
from mercury.indexer.reader.snapshot import Snapshot
from mercury.query.criteria import Age, Condition, Criterion, Dates, Field, Finding, Group
from mercury.ranking.execution.findings import build_selector, get_required_procedure


@dataclass
class CriterionPlan:
    """A criterion's alternatives, by kind."""

    criterion: Criterion
    selectors: list[Selector]  # of its findings
    report_conditions: list[Condition]  # age, sex, dates, metadata, any study
    groups: list[GroupPlan]
    is_timed: bool  # it has timing, or is the `other` of a relation: it concerns all the reports
    is_negated: bool  # its being present counts against the patient's membership
    procedure: Selector | None  # without which its findings cannot be observed

    @property
    def selects_reports(self) -> bool:
        """Age and date conditions select the reports that count, in either scope."""
        conditions = self.criterion.any_of
        return not self.is_timed and all(isinstance(each, Age | Dates) for each in conditions)

    def iter_plans(self) -> Iterator[CriterionPlan]:
        """This plan and all those nested in it."""
        yield self
        for group in self.groups:
            for member in group.members:
                yield from member.iter_plans()

    def list_selectors(self) -> list[Selector]:
        """The distinct findings, at any depth."""
        return list(dict.fromkeys(each for plan in self.iter_plans() for each in plan.selectors))

    def list_positive_selectors(self) -> list[Selector]:
        """The distinct findings, at any depth, whose presence helps to make this one present."""
        nested = [
            selector
            for group in self.groups
            if group.min_score
            for member in group.members
            if not member.criterion.exclude
            for selector in member.list_positive_selectors()
        ]
        return list(dict.fromkeys(self.selectors + nested))


@dataclass
class GroupPlan:
    group: Group
    members: list[CriterionPlan]
    min_score: int
    max_score: int
    total_points: int
    stated_measure: Selector | None

    @property
    def is_conjunction(self) -> bool:
        return self.min_score == self.total_points <= self.max_score

    @property
    def is_scored(self) -> bool:
        return self.group.at_least is not None or self.group.at_most is not None

    @property
    def is_alias(self) -> bool:
        """It only names one plain inclusion, so it has that inclusion's status."""
        [first, *others] = self.members
        is_plain = not (first.criterion.exclude or first.is_timed or first.report_conditions)
        return is_plain and not (others or self.is_scored) and all(g.is_alias for g in first.groups)


def plan_criteria(
    criteria: Sequence[Criterion], snapshot: Snapshot, is_negated: bool = False
) -> list[CriterionPlan]:
    anchors = {criterion.relation.other for criterion in criteria if criterion.relation}
    return [
        _plan_criterion(criterion, snapshot, number in anchors, is_negated != criterion.exclude)
        for number, criterion in enumerate(criteria)
    ]


def _plan_criterion(
    criterion: Criterion, snapshot: Snapshot, is_anchor: bool, is_negated: bool
) -> CriterionPlan:
    is_timed = is_anchor or criterion.has_timing
    plan = CriterionPlan(criterion, [], [], [], is_timed, is_negated, None)
    for condition in criterion.any_of:
        if isinstance(condition, Finding):
            plan.selectors.append(build_selector(condition, snapshot))
        elif isinstance(condition, Group):
            plan.groups.append(_plan_group(condition, snapshot, is_negated))
        else:
            if isinstance(condition, Field):
                _require_column(condition.column, snapshot)
            plan.report_conditions.append(condition)
    procedures = {get_required_procedure(selector, snapshot.lexicon) for selector in plan.selectors}
    if len(procedures) == 1 and not (plan.report_conditions or plan.groups):
        plan.procedure = procedures.pop()
    return plan


def _plan_group(group: Group, snapshot: Snapshot, is_negated: bool) -> GroupPlan:
    total_points = sum(criterion.points for criterion in group.criteria)
    is_unbounded = group.at_least is None and group.at_most is None
    min_score = total_points if is_unbounded else group.at_least or 0
    stated = group.stated_measure
    has_stated = stated in snapshot.config.schema.measurement_numbers
    return GroupPlan(
        group,
        plan_criteria(group.criteria, snapshot, is_negated != (min_score == 0)),
        min_score,
        total_points if group.at_most is None else group.at_most,
        total_points,
        Selector(concept)
        if has_stated and (concept := snapshot.lexicon.find(stated or ""))
        else None,
    )


def _require_column(column: str, snapshot: Snapshot) -> None:
    if column.casefold() not in map(str.casefold, snapshot.columns):
        columns = ", ".join(snapshot.columns) or "none"
        raise MercuryError(f"the index has no column '{column}'; its columns: {columns}")
