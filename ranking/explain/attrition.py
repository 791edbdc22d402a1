"""Counts for a study: attrition, the statuses behind each exclusion, and undecided patients."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mercury.arrays import find_run_starts
from mercury.indexer.format import bitmaps
from mercury.indexer.format.bitmaps import Bitmap
from mercury.query.criteria import Dates, Scope
from mercury.query.wording import describe
from mercury.ranking.execution.search import Search
from mercury.ranking.execution.tree import Bound, union_all
from mercury.ranking.explain.statuses import STATUSES, StatusTable
from mercury.text.extraction.demographics import SEXES

_UNIX_EPOCH_ORDINAL = 719163


@dataclass
class Stage:
    """The patients remaining after a criterion; the first stage is the starting population."""

    wording: str
    exclude: bool
    patients: int
    reports: int
    lost: dict[str, int]  # the patients that it removed, by their status on it


@dataclass
class Split:
    """The cohort by its status on one exclusion."""

    criterion: int
    wording: str
    patients: dict[str, int]
    procedure: str | None  # without which the finding cannot be observed
    procedure_undocumented: int | None  # members with no record that it was performed


@dataclass
class OtherScope:
    scope: Scope
    added: int
    removed: int


@dataclass
class Study:
    """Of the `match` tier, unless it says otherwise."""

    reports: dict[str, int]  # the qualifying reports of `match` and of `possible`
    attrition: list[Stage]
    exclusions: list[Split]
    other_scope: OtherScope
    contradictory: int  # members whose reports contradict each other on a criterion
    undated: int  # non-members whom a missing date or time may be keeping out
    undated_members: int  # members whom a missing date or time might have kept out
    ages: dict[str, int]  # by decade, at the first qualifying report
    sexes: dict[str, int]
    years: dict[str, int]


def compute_study(search: Search, tables: Sequence[StatusTable]) -> Study:
    matching_count = sum(bitmaps.count_bits(each.matching) for each in search.segments)
    deciding_count = sum(bitmaps.count_bits(table.deciding) for table in tables)
    exclusions = [number for number, plan in enumerate(search.plans) if plan.criterion.exclude]
    scope: Scope = "patient" if search.criteria.scope == "study" else "study"
    contradicted = [
        table.evaluator.matching & union_all(map(table.get_contradictions, table.evaluator.nodes))
        for table in tables
    ]
    return Study(
        {"match": matching_count, "possible": deciding_count - matching_count},
        _compute_attrition(search, tables),
        [_split_by_exclusion(search, tables, number) for number in exclusions],
        OtherScope(scope, *_count_changes(search, scope, "exact")),
        search.count_patients(contradicted),
        *_count_undecided(search),
        *_count_demographics(search),
    )


def _count_by_status(
    table: StatusTable, number: int, reports: Bitmap, patients: Bitmap
) -> Counter[str]:
    """Count `patients` (one bit each) by the greatest status of a criterion in their `reports`."""
    counts: Counter[str] = Counter()
    layers = {"unmentioned": reports} | table.get_layers(table.evaluator.nodes[number])
    for status in reversed(STATUSES):
        if status in layers:
            with_status = patients & table.segment.reduce_to_patients(reports & layers[status])
            counts[status], patients = bitmaps.count_bits(with_status), patients & ~with_status
    return counts


def _compute_attrition(search: Search, tables: Sequence[StatusTable]) -> list[Stage]:
    def count_remaining() -> tuple[int, int]:
        return search.count_patients(remaining), sum(map(bitmaps.count_bits, remaining))

    remaining = [each.start for each in search.segments]
    wording = "all patients" if search.criteria.population is None else "starting population"
    stages = [Stage(wording, False, *count_remaining(), {})]
    for number, criterion in enumerate(search.criteria.criteria):
        lost: Counter[str] = Counter()
        for segment_index, table in enumerate(tables):
            before, to_patients = remaining[segment_index], table.segment.reduce_to_patients
            after = before & table.evaluator.nodes[number].get_matching_reports()
            lost += _count_by_status(
                table, number, before, to_patients(before) & ~to_patients(after)
            )
            remaining[segment_index] = after
        wording = describe(search.criteria, number)
        stages.append(Stage(wording, criterion.exclude, *count_remaining(), dict(lost)))
    return stages


def _split_by_exclusion(search: Search, tables: Sequence[StatusTable], number: int) -> Split:
    counts: Counter[str] = Counter()
    undocumented_count = 0
    for table in tables:
        matching, to_patients = table.evaluator.matching, table.segment.reduce_to_patients
        counts += _count_by_status(table, number, matching, to_patients(matching))
        if procedure := table.evaluator.nodes[number].procedure:
            documented = to_patients(matching & procedure[0])
            undocumented_count += bitmaps.count_bits(to_patients(matching) & ~documented)
    patients = dict.fromkeys(["absent", "possible", "not tested", "unmentioned"], 0) | dict(counts)
    selector, wording = search.plans[number].procedure, describe(search.criteria, number)
    if not selector or selector.concept is None:
        return Split(number, wording, patients, None, None)
    name = search.snapshot.lexicon.concepts[selector.concept].name
    return Split(
        number, wording, patients, "sleep" if name == "asleep" else name, undocumented_count
    )


def _count_changes(search: Search, scope: Scope, bound: Bound) -> tuple[int, int]:
    """The patients that evaluating under `scope` and `bound` adds to the cohort, and removes."""
    added = removed = 0
    for each in search.segments:
        members = each.segment.reduce_to_patients(each.matching)
        changed = each.segment.reduce_to_patients(each.copy_with(scope, bound).matching)
        added += bitmaps.count_bits(changed & ~members)
        removed += bitmaps.count_bits(members & ~changed)
    return added, removed


def _count_undecided(search: Search) -> tuple[int, int]:
    """The non-members and the members whose membership depends on a missing date or time."""
    depends_on_time = any(
        plan.is_timed or any(isinstance(condition, Dates) for condition in plan.report_conditions)
        for top_plan in search.plans
        for plan in top_plan.iter_plans()
    )
    if not depends_on_time:
        return 0, 0
    scope = search.criteria.scope
    return _count_changes(search, scope, "upper")[0], _count_changes(search, scope, "lower")[1]


def _count_demographics(search: Search) -> tuple[dict[str, int], dict[str, int], dict[str, int]]:
    decades, sexes, years = np.zeros(11, int), np.zeros(len(SEXES), int), np.zeros(10_000, int)
    for each in search.segments:
        reports = bitmaps.list_members(each.matching)
        reports = reports[find_run_starts(each.segment.get_patients(reports))]
        ages, sex, days = (each.segment.arrays[name][reports] for name in ("ages", "sexes", "days"))
        decades += np.bincount(
            np.nan_to_num(np.minimum(ages // 10, 9), nan=10).astype(int), minlength=11
        )
        sexes += np.bincount(sex, minlength=len(SEXES))
        year = (days - _UNIX_EPOCH_ORDINAL).astype("M8[D]").astype("M8[Y]").astype(int) + 1970
        years += np.bincount(year * (days > 0), minlength=len(years))
    labels = [*(f"{low}-{low + 9}" for low in range(0, 90, 10)), "90+", "unknown"]
    dated = years[1:].nonzero()[0] + 1
    span = range(dated[0], dated[-1] + 1) if len(dated) else ()
    return (
        dict(zip(labels, decades.tolist(), strict=True)),
        {"female": int(sexes[1]), "male": int(sexes[2]), "unknown": int(sexes[0])},
        {**{str(year): int(years[year]) for year in span}, "unknown": int(years[0])},
    )
