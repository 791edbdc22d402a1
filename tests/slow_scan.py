"""The meaning of a search, patient by patient, with no index. The engine must agree with it."""

import functools
import math
import operator
from collections import defaultdict

import msgspec

from mercury import Age, Dates, Finding, Group
from tests.slow_findings import (
    ABSENT,
    POSSIBLE,
    PRESENT,
    UNMENTIONED,
    Report,
    get_required_procedure,
    is_in_range,
    list_probes,
)

K1 = 1.2
DAY = 86_400  # seconds
TIERS = ("match", "possible", "near")


def get_min_score(group):
    if group.at_least is None and group.at_most is None:
        return sum(criterion.points for criterion in group.criteria)
    return group.at_least or 0


def list_positive_findings(criterion):
    findings = [each for each in criterion.any_of if isinstance(each, Finding)]
    for group in (each for each in criterion.any_of if isinstance(each, Group)):
        for member in group.criteria if get_min_score(group) else ():
            findings += [] if member.exclude else list_positive_findings(member)
    return [each for position, each in enumerate(findings) if each not in findings[:position]]


def list_times(report, criterion, statuses):
    """Intervals in seconds from the start of the recording; one of (0, None) if nothing is stated."""
    times = [
        (round(3600 * low), round(3600 * high))
        for finding in list_positive_findings(criterion)
        for each in report.find_occurrences(finding)
        if each.status in statuses and not each.is_shared
        for low, high in each.span.list_values("time")
    ]
    return times or [(0, report.length_seconds)]


def to_absolute_interval(report, low, high):
    if not report.date:
        return -math.inf, math.inf
    midnight = report.date.toordinal() * DAY
    starts = (0, DAY - 1) if report.start_seconds is None else (report.start_seconds,) * 2
    end = max(starts[1], DAY - 1) if high is None else starts[1] + high
    return midnight + starts[0] + low, midnight + end


def compare_reports(later, earlier):
    """True or False, or None if their order is unknown."""
    if not (later.date and earlier.date):
        return None
    if later.date != earlier.date:
        return later.date > earlier.date
    if later.start_seconds is None or earlier.start_seconds is None:
        return None
    return later.start_seconds > earlier.start_seconds


def check_relation(report, time, anchor, anchor_time, relation):
    """True or False, or None if the stated dates and times do not decide it."""
    if relation.order == "before":
        report, time, anchor, anchor_time = anchor, anchor_time, report, time
    if report is anchor:
        (low, high), (anchor_low, anchor_high) = (
            (low, math.inf if high is None else high) for low, high in (time, anchor_time)
        )
    else:
        low, high = to_absolute_interval(report, *time)
        anchor_low, anchor_high = to_absolute_interval(anchor, *anchor_time)
    min_gap, max_gap, verdicts = low - anchor_high, high - anchor_low, []
    if relation.order == "around":
        min_gap, max_gap = max(min_gap, -max_gap), max(max_gap, -min_gap)
    elif report is anchor or relation.hours:
        is_certain = min_gap >= 0 or compare_reports(report, anchor)
        verdicts.append(max_gap > 0 and (True if is_certain else None))
    else:
        verdicts.append(compare_reports(report, anchor))
    if relation.hours:
        probes = list_probes(relation.hours, max(min_gap, 0), max(max_gap, 0), 3600)
        fits = {is_in_range(relation.hours, gap / 3600) for gap in probes}
        verdicts.append(fits.pop() if len(fits) == 1 else None)
    if relation.within_days is not None and report is not anchor:
        is_dated = report.date and anchor.date
        verdicts.append(is_dated and abs((report.date - anchor.date).days) <= relation.within_days)
    return False if False in verdicts else None if None in verdicts else True


class CriteriaList:
    """One patient's reports against one list of criteria: the top level, or a group's."""

    def __init__(self, reports, criteria, scope, selected, bound, is_negated=False, selects=True):
        """`bound` resolves what a date or time leaves open: as not met, or for or against the patient."""
        self.reports, self.criteria, self.scope = reports, criteria, scope
        anchors = {criterion.relation.other for criterion in criteria if criterion.relation}
        self.is_timed = [c.has_timing or n in anchors for n, c in enumerate(criteria)]
        self.selects_reports = [
            not is_timed and all(isinstance(each, Age | Dates) for each in criterion.any_of)
            for is_timed, criterion in zip(self.is_timed, criteria, strict=True)
        ]
        self._bound, self._negated = bound, [is_negated != c.exclude for c in criteria]
        self._assumes = [bound == ("lower" if negated else "upper") for negated in self._negated]
        for name in ("get_statuses", "list_timed_reports", "get_members"):
            setattr(self, name, functools.cache(getattr(self, name)))
        self.selected = [
            report
            for report in selected
            if all(
                (PRESENT in self.get_statuses(report, number)) != criterion.exclude
                for number, criterion in enumerate(criteria)
                if selects and self.selects_reports[number]
            )
        ]

    def get_members(self, number, position):
        group = self.criteria[number].any_of[position]
        total = sum(criterion.points for criterion in group.criteria)
        return CriteriaList(
            self.reports,
            group.criteria,
            "study" if group.same_report or self.is_timed[number] else self.scope,
            self.selected,
            self._bound,
            self._negated[number] != (get_min_score(group) == 0),
            get_min_score(group) == total and (group.at_most is None or group.at_most >= total),
        )

    def add_points(self, is_counted):
        return sum(c.points for number, c in enumerate(self.criteria) if is_counted(number, c))

    def _get_group_status(self, report, number, position):
        group, members = self.criteria[number].any_of[position], self.get_members(number, position)
        score = members.add_points(lambda n, _: members.is_met(report, n))
        possible_score = members.add_points(lambda n, _: members.is_met(report, n, True))
        open_score = members.add_points(
            lambda n, c: members.get_status(report, n) != ("present" if c.exclude else "absent")
        )
        if (group.at_most is not None and score > group.at_most) or open_score < get_min_score(
            group
        ):
            return ABSENT
        if score >= get_min_score(group):
            return PRESENT
        return POSSIBLE if possible_score >= get_min_score(group) else UNMENTIONED

    def get_statuses(self, report, number, own_only=False):
        """All that is stated of a criterion in a report, before scope and timing."""
        alternatives = []
        for position, condition in enumerate(self.criteria[number].any_of):
            if isinstance(condition, Finding):
                statuses = {
                    each.status
                    for source in ([report] if own_only else self.reports)
                    for each in source.find_occurrences(condition)
                    if each.is_shared or source is report
                }
            elif isinstance(condition, Group):
                statuses = {self._get_group_status(report, number, position)}
            elif isinstance(condition, Dates) and not report.date and self._assumes[number]:
                statuses = {PRESENT}
            else:
                verdict = report.check_condition(condition)
                statuses = {{True: PRESENT, False: ABSENT, None: UNMENTIONED}[verdict]}
            alternatives.append(statuses)
        is_denied = all(ABSENT in statuses for statuses in alternatives)
        return set().union(*alternatives) - {ABSENT} | ({ABSENT} if is_denied else set())

    def _list_window(self, number):
        criterion = self.criteria[number]
        position = criterion.ordinal or {"first": 1, "last": 0}.get(criterion.occurrence)
        if position is None:
            return self.selected
        dates = {report.date for report in self.reports}
        if None in dates and len(self.reports) > 1:
            return self.selected if self._assumes[number] else []
        ordered = sorted(dates)
        return [
            r for r in self.selected if position <= len(dates) and r.date == ordered[position - 1]
        ]

    def _is_related(self, report, number, statuses):
        criterion, relation = self.criteria[number], self.criteria[number].relation
        anchor_statuses = (PRESENT,) if ABSENT in statuses else statuses
        for anchor in self.list_timed_reports(relation.other, anchor_statuses):
            if relation.same_report not in (None, anchor is report):
                continue
            verdicts = {
                check_relation(report, time, anchor, anchor_time, relation)
                for time in list_times(report, criterion, set(statuses) - {ABSENT})
                for anchor_time in list_times(
                    anchor, self.criteria[relation.other], anchor_statuses
                )
            }
            is_assumed = None in verdicts and self._assumes[number]
            if True in verdicts or is_assumed or (ABSENT in statuses and anchor is report):
                return True
        return False

    def list_timed_reports(self, number, statuses):
        criterion, window = self.criteria[number], self._list_window(number)
        reports = [r for r in window if self.get_statuses(r, number, True).intersection(statuses)]
        if criterion.occurrence == "every" and ABSENT not in statuses and reports != window:
            return []
        if criterion.relation:
            reports = [report for report in reports if self._is_related(report, number, statuses)]
        return reports if len(reports) >= criterion.at_least or ABSENT in statuses else []

    def get_status(self, report, number):
        is_patient_level = self.is_timed[number] or (
            self.scope == "patient" and not self.selects_reports[number]
        )
        sources = self.selected if is_patient_level else [report]
        if self.is_timed[number]:
            levels = {PRESENT: (PRESENT,), POSSIBLE: (PRESENT, POSSIBLE), ABSENT: (ABSENT,)}
            statuses = {level for level in levels if self.list_timed_reports(number, levels[level])}
        else:
            statuses = set().union(*(self.get_statuses(source, number) for source in sources))
        best = max(statuses, default=UNMENTIONED)
        conditions = self.criteria[number].any_of
        procedures = {isinstance(c, Finding) and get_required_procedure(c) for c in conditions}
        if best <= ABSENT and len(procedures) == 1 and (procedure := procedures.pop()):
            stated = {
                each.status for r in sources for each in r.find_occurrences(Finding(procedure))
            }
            if ABSENT in stated and PRESENT not in stated:
                return "not tested"
        return ["unmentioned", "absent", "possible", "present"][best]

    def is_met(self, report, number, allow_possible=False):
        criterion, status = self.criteria[number], self.get_status(report, number)
        if criterion.exclude:
            return status == "absent" if criterion.stated_absent else status != "present"
        return status == "present" or (allow_possible and status == "possible")

    def compute_rank_key(self, report, partial_findings):
        """(tier, criteria missed, exclusion penalty), or None. `partial_findings` enables `near`."""
        numbers = range(len(self.criteria))
        inclusions = [n for n in numbers if not self.criteria[n].exclude]
        missed = sum(not self.is_met(report, n) for n in numbers)
        penalties = {"absent": 0, "unmentioned": 1, "not tested": 1, "possible": 2, "present": 3}
        penalty = sum(penalties[self.get_status(report, n)] for n in numbers if n not in inclusions)
        if all(self.is_met(report, n, True) for n in numbers):
            return min(missed, 1), missed, penalty
        if partial_findings is None:
            return None
        nested = [
            finding
            for criterion in (self.criteria[n] for n in inclusions)
            for finding in list_positive_findings(criterion)
            if finding not in criterion.any_of
        ]
        is_partial = any(
            each.status >= POSSIBLE
            for finding in partial_findings + nested
            for source in self.reports
            for each in source.find_occurrences(finding)
            if each.is_shared or source is report
        )
        is_near = (
            not inclusions or is_partial or any(self.is_met(report, n, True) for n in inclusions)
        )
        return (2, missed, penalty) if is_near else None


def list_partial_findings(finding):
    bare = msgspec.structs.replace(finding, attributes=[], lacks=[], scales=[], words=[])
    partial = [bare] if finding.concept and bare != finding and not finding.get_ranges() else []
    if finding.concept or len(finding.words) > 1:
        partial += [Finding(words=[word], context=finding.context) for word in finding.words]
    return partial


def add_in_order(scores):
    """Left-to-right addition, as in the engine. The built-in `sum` compensates for rounding."""
    return functools.reduce(operator.add, scores, 0.0)


def score_report(report, terms):
    frequencies = ((report.compute_frequency(finding), weight) for finding, weight in terms)
    return add_in_order(
        weight * (frequency / (frequency + K1)) for frequency, weight in frequencies
    )


class Archive:
    def __init__(self, records, annotate_text):
        self.reports = [Report(record, annotate_text(record["text"])) for record in records]

    def evaluate_patients(self, criteria, bound="exact"):
        grouped = defaultdict(list)
        for report in self.reports:
            if criteria.population is None or report.patient_id in criteria.population:
                grouped[report.patient_id].append(report)
        return {
            patient_id: CriteriaList(reports, criteria.criteria, criteria.scope, reports, bound)
            for patient_id, reports in grouped.items()
        }

    def find_members(self, criteria, bound="exact"):
        return {
            patient_id
            for patient_id, patient in self.evaluate_patients(criteria, bound).items()
            for report in patient.reports
            if all(patient.is_met(report, number) for number in range(len(criteria.criteria)))
        }

    def compute_idf(self, finding):
        count = sum(
            any(each.status == PRESENT for each in report.find_occurrences(finding))
            for report in self.reports
        )
        return math.log(1 + (len(self.reports) - count + 0.5) / (count + 0.5))

    def search(self, criteria, near=False, get_related_terms=None):
        """(patient id, tier, score), best first. `get_related_terms` gives a finding's, with shares."""
        terms, partial_terms = [], []
        for findings in map(list_positive_findings, criteria.inclusions):
            shares = [
                (each, 0.25) for finding in findings for each in list_partial_findings(finding)
            ]
            shares += [
                (Finding(words=[word], context=finding.context), 0.25 * share)
                for finding in findings
                for word, share in (get_related_terms(finding) if near else {}).items()
            ]
            terms.append([(finding, self.compute_idf(finding)) for finding in findings])
            partial_terms.append([(each, share * self.compute_idf(each)) for each, share in shares])
        partial_findings = [each for group in partial_terms for each, _ in group] if near else None
        rows = []
        for patient_id, patient in self.evaluate_patients(criteria).items():
            keys = {
                report: patient.compute_rank_key(report, partial_findings)
                for report in patient.reports
            }
            if not (best := min(filter(None, keys.values()), default=None)):
                continue
            groups = [
                own + more * (best[0] == 2) for own, more in zip(terms, partial_terms, strict=True)
            ]
            if criteria.scope == "study":
                flat = [term for group in groups for term in group]
                score = max(score_report(report, flat) for report in keys if keys[report] == best)
            else:
                score = add_in_order(
                    max((score_report(report, group) for report in patient.selected), default=0)
                    for group in groups
                )
            rows.append((best, -score, patient_id))
        return [(patient_id, TIERS[key[0]], -score) for key, score, patient_id in sorted(rows)]
