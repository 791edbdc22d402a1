"""The baseline table: age, sex and each variable, summarised per group."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mercury.arrays import Array
from mercury.ranking.analysis import statistics
from mercury.ranking.analysis.table import VariableTable
from mercury.ranking.analysis.variables import POSSIBLE, UNMENTIONED, YES
from mercury.text.extraction.demographics import SEXES


@dataclass
class BaselineRow:
    label: str
    cells: list[str]  # per group
    p_value: float | None = None  # only where there are two groups, which cannot overlap
    is_detail: bool = False  # of the row above


def build_baseline(table: VariableTable, members: list[Array]) -> list[BaselineRow]:
    """`members` has a mask of the table's rows per group."""
    _, ages, sexes = table.rows.demographics
    rows = [*_summarize_numbers("Age, years", ages, members)]
    is_unknown = sexes == SEXES.index(None)
    is_female = sexes == SEXES.index("female")
    rows += _summarize_answers("Female", is_female, {"unknown": is_unknown}, members)
    for name, column in table.columns.items():
        values, unit = column.values, column.variable.unit
        if column.variable.is_numeric:
            rows += _summarize_numbers(name + f", {unit}" * bool(unit), values, members)
        else:
            details = {"possible": values == POSSIBLE, "unmentioned": values == UNMENTIONED}
            rows += _summarize_answers(name, values == YES, details, members)
    return rows


def _summarize_numbers(label: str, values: Array, members: list[Array]) -> Iterator[BaselineRow]:
    def format_quartiles(sample: Array) -> str:
        if not len(sample):
            return "–"
        median, low, high = (f"{round(q, 2):g}" for q in np.percentile(sample, [50, 25, 75]))
        return f"{median} ({low}–{high})"

    is_missing = np.isnan(values)
    samples = [values[rows & ~is_missing] for rows in members]
    p_value = statistics.compute_rank_sum_p_value(*samples) if len(samples) == 2 else None
    yield BaselineRow(f"{label}, median (IQR)", list(map(format_quartiles, samples)), p_value)
    yield from _count_details({"not stated": is_missing}, members)


def _summarize_answers(
    label: str, is_yes: Array, details: dict[str, Array], members: list[Array]
) -> Iterator[BaselineRow]:
    """Shares are of the whole group."""
    counts = np.array([[(rows & is_yes).sum(), (rows & ~is_yes).sum()] for rows in members])
    is_testable = len(counts) == 2 and counts.sum(axis=1).all()
    p_value = statistics.compute_fisher_p_value(counts) if is_testable else None
    yield BaselineRow(f"{label}, n (%)", _format_shares(is_yes, members), p_value)
    yield from _count_details(details, members)


def _count_details(details: dict[str, Array], members: list[Array]) -> Iterator[BaselineRow]:
    for label, flags in details.items():
        if (flags & np.any(members, axis=0)).any():
            yield BaselineRow(label, _format_shares(flags, members), is_detail=True)


def _format_shares(flags: Array, members: list[Array]) -> list[str]:
    return [
        f"{flags[rows].sum():,} ({flags[rows].mean():.0%})" if rows.any() else "–"
        for rows in members
    ]
