"""A comparison's tables: as text for a page or a terminal, and as numbers for a spreadsheet."""

import math
from dataclasses import astuple
from itertools import chain
from typing import TYPE_CHECKING

from mercury.ranking.analysis.statistics import Estimate
from mercury.ranking.export.spreadsheets import Table
from mercury.ranking.export.tables import Cell, Rows
from mercury.ranking.export.variable_tables import iter_about_rows

if TYPE_CHECKING:
    from mercury.ranking.analysis.comparison import Comparison

METHODS = (
    "Intervals are 95%: Wilson's for a risk, Katz's for a risk ratio, and Woolf's for an odds"
    " ratio, or the exact one if a cell is under 5. Shares are compared by Fisher's exact test,"
    " numbers by the Mann-Whitney test, and curves by the log-rank test. Nothing is adjusted."
)
_UNDEFINED = Estimate(None, None, None)


def format_p_value(p_value: float | None) -> str:
    if p_value is None:
        return ""
    return "<0.001" if p_value < 0.001 else f"{p_value:.{3 if p_value < 0.1 else 2}f}"


def format_estimate(estimate: Estimate | None, template: str = "{:.2f}") -> str:
    """The value, then its interval in parentheses."""
    if estimate is None or estimate.value is None:
        return "–"
    value, low, high = (
        None if each is None else "∞" if math.isinf(each) else template.format(each)
        for each in astuple(estimate)
    )
    return f"{value} ({low}–{high})" if low and high else f"{value}"


def format_baseline_table(comparison: Comparison) -> list[list[str]]:
    """The header first. A detail row's label is indented."""
    has_tests = len(comparison.groups) == 2
    groups = [f"{group.name} (n = {group.size:,})" for group in comparison.groups]
    return [["characteristic", *groups, *["p"] * has_tests]] + [
        ["  " * row.is_detail + row.label, *row.cells, *[format_p_value(row.p_value)] * has_tests]
        for row in comparison.baseline
    ]


def format_outcome_table(comparison: Comparison) -> list[list[str]]:
    """The header first. The comparison must have an outcome."""
    assert comparison.outcome
    ratios = ("risk ratio (95% CI)", "odds ratio (95% CI)")
    rows = [["group", comparison.outcome.name, "risk (95% CI)", *ratios, "p", "log-rank p"]]
    for group in comparison.groups:
        cells = ["reference" if group is comparison.groups[-1] else "–"] * 2 + [""]
        if association := group.association:
            cells = [*map(format_estimate, (association.risk_ratio, association.odds_ratio))]
            cells.append(format_p_value(association.p_value))
        rows.append(
            [
                *(group.name, f"{group.events:,} of {group.analysed:,}"),
                *(format_estimate(group.risk, "{:.0%}"), *cells),
                format_p_value(group.log_rank_p_value),
            ]
        )
    return rows if "survival" in comparison.figure_names else [row[:-1] for row in rows]


def build_sheets(comparison: Comparison) -> dict[str, Table]:
    sheets: dict[str, Table] = {"baseline": format_baseline_table(comparison)}
    if comparison.outcome:
        sheets["outcome"] = _iter_outcome_rows(comparison)
    if "survival" in comparison.figure_names:
        sheets["survival"] = _iter_survival_rows(comparison)
    sheets["about"] = chain(
        iter_about_rows(comparison.table, study_ids=True),
        [(f"group: {group.name}", group.reading) for group in comparison.groups],
        [("outcome", comparison.outcome.reading)] if comparison.outcome else [],
        [("note", text) for text in (*comparison.notes, METHODS)],
    )
    return sheets


def _list_estimate_headers(*names: str) -> list[str]:
    return [name + suffix for name in names for suffix in ("", " low", " high")]


def _list_estimate_cells(*estimates: Estimate | None) -> list[Cell]:
    """A spreadsheet has no infinite number."""
    numbers = (number for each in estimates for number in astuple(each or _UNDEFINED))
    return [n if n is None else "inf" if math.isinf(n) else round(n, 4) for n in numbers]


def _iter_outcome_rows(comparison: Comparison) -> Rows:
    yield [
        *("group", "read as", "size", "analysed", "events"),
        *(*_list_estimate_headers("risk", "risk ratio", "odds ratio"), "p", "log-rank p"),
    ]
    for group in comparison.groups:
        found = group.association
        ratios = (found.risk_ratio, found.odds_ratio) if found else (None, None)
        yield [
            *(group.name, group.reading, group.size, group.analysed, group.events),
            *_list_estimate_cells(group.risk, *ratios),
            *(found.p_value if found else None, group.log_rank_p_value),
        ]


def _iter_survival_rows(comparison: Comparison) -> Rows:
    yield ["group", "hours", "at risk", "events", "censored", *_list_estimate_headers("event-free")]
    for group in comparison.groups:
        for step in group.survival:
            counts = (step.at_risk, step.events, step.censored)
            yield [group.name, step.hours, *counts, *_list_estimate_cells(step.survival)]
