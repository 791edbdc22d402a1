"""Why a patient is, or is not, in a cohort."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import isnan

import numpy as np

from mercury.arrays import Array
from mercury.indexer.format import bitmaps
from mercury.ranking.execution.plan import CriterionPlan
from mercury.ranking.execution.search import Search
from mercury.ranking.explain.outcomes import Outcome, OutcomeBuilder
from mercury.ranking.explain.statuses import StatusTable
from mercury.text.extraction.demographics import SEXES

_FINDING_REASONS = {
    "unmentioned": "{wording} is unmentioned",
    "not tested": "{wording} is not tested",
    "absent": "{wording} is stated absent",
    "other value": "{wording} is not met: another value is stated",
    "not met": "{wording} is not met",
    "outside the window": "{wording} is outside the window ({value})",
    "too few EEGs": "{wording} is met {value}",
    "time unknown": "{wording} cannot be judged for want of a date or time ({value})",
    "possible": "{wording} is only possible",
    "present": "{wording} is present",
}
_REPORT_CONDITION_REASONS = _FINDING_REASONS | {
    "unmentioned": "{wording} is not known",
    "other value": "not {wording}",
    "present": "{wording}",
}


@dataclass
class Explanation:
    patient_id: str
    tier: str | None  # "match" or "possible"; None outside both
    reason: str
    date: datetime.date | None  # of the first deciding report
    age: float | None  # at that report
    sex: str | None
    reports: int
    deciding_reports: list[str]  # through which the patient qualifies, or else the closest
    outcomes: list[Outcome]

    @property
    def kept_out_by(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if not outcome.met]


class Explainer:
    def __init__(self, search: Search) -> None:
        self.tables = [StatusTable(evaluator) for evaluator in search.segments]

    def explain_patients(
        self, segment_indexes: Array, patients: Array, with_evidence: bool = True
    ) -> list[Explanation]:
        """In the order given. Batches of a few hundred patients are the fastest."""
        explanations: dict[tuple[int, int], Explanation] = {}
        for segment_index in np.unique(segment_indexes).tolist():
            numbers = np.unique(patients[segment_indexes == segment_index])
            explained = _explain_segment(self.tables[segment_index], numbers, with_evidence)
            for number, explanation in zip(numbers.tolist(), explained, strict=True):
                explanations[segment_index, number] = explanation
        keys = zip(segment_indexes.tolist(), patients.tolist(), strict=True)
        return [explanations[key] for key in keys]


def _explain_segment(table: StatusTable, patients: Array, with_evidence: bool) -> list[Explanation]:
    evaluator, arrays = table.evaluator, table.segment.arrays
    deciding, bounds = table.get_deciding_reports(patients), arrays["patient_bounds"]
    starts = deciding.searchsorted(bounds[patients])
    firsts = deciding[starts]
    report_ids = [each.decode() for each in arrays["report_ids"][deciding].tolist()]
    tier_sets = (evaluator.matching, evaluator.possibly_matching, evaluator.start)
    explanations = []
    for outcomes, patient_id, report_count, span, day, age, sex, *flags in zip(
        OutcomeBuilder(table, patients, with_evidence).build_outcomes(evaluator.nodes, deciding),
        arrays["patient_ids"][patients].tolist(),
        (bounds[patients + 1] - bounds[patients]).tolist(),
        pairwise([*starts.tolist(), len(deciding)]),
        *(arrays[name][firsts].tolist() for name in ("days", "ages", "sexes")),
        *(bitmaps.test_bits(reports, firsts).tolist() for reports in tier_sets),
        strict=True,
    ):
        is_match, is_possible, is_in_population = flags
        tier = "match" if is_match else "possible" if is_possible else None
        reason = "Not in the starting population."
        if is_in_population:
            reason = _format_reason(tier, outcomes, evaluator.plans)
        explanations.append(
            Explanation(
                patient_id.decode(),
                tier,
                reason,
                datetime.date.fromordinal(day) if day else None,
                None if isnan(age) else round(age, 2),
                SEXES[sex],
                report_count,
                report_ids[slice(*span)],
                outcomes,
            )
        )
    return explanations


def _format_reason(
    tier: str | None, outcomes: Sequence[Outcome], plans: Sequence[CriterionPlan]
) -> str:
    if tier == "match":
        return "Meets every criterion."
    summary = "; ".join(_list_failures(outcomes, plans)) or "no one report has it all for certain"
    is_stated_elsewhere = not tier and any(
        evidence.status == "present"
        for outcome in outcomes
        if not (outcome.met or outcome.exclude)
        for evidence in outcome.elsewhere
    )
    remark = " It is stated in a report that does not meet the rest." * is_stated_elsewhere
    return f"{'Worth a review' if tier else 'Kept out'}: {summary}.{remark}"


def _list_failures(outcomes: Sequence[Outcome], plans: Sequence[CriterionPlan]) -> list[str]:
    failures = []
    for outcome, plan in zip(outcomes, plans, strict=True):
        if outcome.met:
            continue
        reasons = _FINDING_REASONS if plan.selectors or plan.groups else _REPORT_CONDITION_REASONS
        text = reasons[outcome.status].format(wording=outcome.wording, value=outcome.value)
        if outcome.status == "not met" and outcome.exclude:
            text = f"{outcome.wording} is not stated absent"
        elif outcome.status == "not met":
            causes = [
                group.format_score()
                if group.score is not None
                else ", ".join(_list_failures(group.items, group_plan.members))
                for group, group_plan in zip(outcome.groups, plan.groups, strict=True)
            ]
            text += f" ({' / '.join(causes)})" * all(causes)
        failures.append(text)
    return failures
