"""The tiers of one search within one segment."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from mercury.indexer.format.bitmaps import Bitmap
from mercury.indexer.reader.selectors import Selector
from mercury.query.criteria import Scope
from mercury.ranking.execution.context import SegmentContext
from mercury.ranking.execution.plan import CriterionPlan
from mercury.ranking.execution.tree import (
    Bound,
    Environment,
    evaluate_criteria,
    intersect_all,
    union_all,
)


class SegmentEvaluator:
    def __init__(
        self,
        context: SegmentContext,
        plans: Sequence[CriterionPlan],
        scope: Scope,
        start: Bitmap,
        bound: Bound = "exact",
    ) -> None:
        """`start` is the reports of the starting population."""
        self.context, self.segment, self.get_hits = context, context.segment, context.get_hits
        self.plans, self.scope, self.start = plans, scope, start
        environment = Environment(context, scope, self.segment.live, bound)
        self.nodes, self.selected = evaluate_criteria(plans, environment)

    def copy_with(self, scope: Scope | None = None, bound: Bound = "exact") -> SegmentEvaluator:
        return SegmentEvaluator(self.context, self.plans, scope or self.scope, self.start, bound)

    @cached_property
    def matching(self) -> Bitmap:
        return intersect_all([self.start, *(node.get_matching_reports() for node in self.nodes)])

    @cached_property
    def possibly_matching(self) -> Bitmap:
        """The matching reports, and those that would match if every possible inclusion were met."""
        met = (node.get_matching_reports(allow_possible=True) for node in self.nodes)
        return intersect_all([self.start, *met])

    def get_near_reports(self, partial_selectors: Iterable[Selector]) -> Bitmap:
        """The reports that meet some inclusion or part of one; includes `possibly_matching`."""
        inclusions = [node for node in self.nodes if not node.plan.criterion.exclude]
        if not inclusions:
            return self.start
        nested = (
            selector
            for node in inclusions
            for selector in node.plan.list_positive_selectors()
            if selector not in node.plan.selectors
        )
        statuses = [node.statuses for node in inclusions]
        statuses += [self.get_hits(each).counted for each in (*partial_selectors, *nested)]
        return self.start & union_all(each.present | each.possible for each in statuses)
