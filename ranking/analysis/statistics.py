"""Estimates with 95% confidence intervals, from SciPy. None stands for an undefined value."""

import math
import warnings
from dataclasses import dataclass

import numpy as np

from mercury.arrays import Array

_MIN_COUNT_FOR_WOOLF = 5


@dataclass
class Estimate:
    value: float | None
    low: float | None
    high: float | None


@dataclass
class Association:
    """A group against the reference group."""

    risk_ratio: Estimate
    odds_ratio: Estimate
    p_value: float  # Fisher's exact test, two-sided


@dataclass
class SurvivalStep:
    hours: float
    at_risk: int  # just before `hours`
    events: int
    censored: int
    survival: Estimate  # the share without an event, just after `hours`


def _make_estimate(*numbers: float) -> Estimate:
    return Estimate(*(None if math.isnan(number) else float(number) for number in numbers))


def estimate_risk(event_count: int, total: int) -> Estimate:
    """With Wilson's score interval."""
    from scipy.stats import binomtest

    if not total:
        return Estimate(None, None, None)
    interval = binomtest(event_count, total).proportion_ci(method="wilson")
    return _make_estimate(event_count / total, *interval)


def estimate_association(
    event_count: int, total: int, reference_event_count: int, reference_total: int
) -> Association | None:
    """The risk ratio has Katz's interval. The odds ratio has Woolf's, or the exact conditional
    interval if a cell is under 5. None if either group is empty.
    """
    from scipy.stats import contingency

    if not (total and reference_total):
        return None
    counts = np.array([[event_count, total], [reference_event_count, reference_total]])
    counts[:, 1] -= counts[:, 0]
    risk = contingency.relative_risk(event_count, total, reference_event_count, reference_total)
    risk_interval = risk.confidence_interval() if counts[:, 0].all() else (math.nan, math.nan)
    odds = contingency.odds_ratio(counts, kind="sample")
    is_sparse = counts.min() < _MIN_COUNT_FOR_WOOLF
    odds_interval = (contingency.odds_ratio(counts) if is_sparse else odds).confidence_interval()
    return Association(
        _make_estimate(risk.relative_risk, *risk_interval),
        _make_estimate(odds.statistic, *odds_interval),
        compute_fisher_p_value(counts),
    )


def compute_fisher_p_value(counts: Array) -> float:
    from scipy.stats import fisher_exact

    return float(fisher_exact(counts).pvalue)


def compute_rank_sum_p_value(first: Array, second: Array) -> float | None:
    """The Mann-Whitney test, two-sided."""
    from scipy.stats import mannwhitneyu

    if not (len(first) and len(second)):
        return None
    p_value = float(mannwhitneyu(first, second).pvalue)
    return None if math.isnan(p_value) else p_value


def estimate_survival(hours: Array, has_event: Array) -> list[SurvivalStep]:
    """Kaplan-Meier, with Greenwood's variance on the log-log scale. A step per distinct time."""
    from scipy.stats import CensoredData, ecdf

    if not len(hours):
        return []
    survival = ecdf(CensoredData.right_censored(hours, ~has_event)).sf
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # undefined at 0 and 1
        interval = survival.confidence_interval(method="log-log")
    times, indexes, counts = np.unique(hours, return_inverse=True, return_counts=True)
    events = np.bincount(indexes, has_event).astype(int)
    columns = (times, len(hours) - counts.cumsum() + counts, events, counts - events)
    estimates = (each.evaluate(times) for each in (survival, interval.low, interval.high))
    return [
        SurvivalStep(time, at_risk, event_count, censored_count, _make_estimate(*numbers))
        for time, at_risk, event_count, censored_count, *numbers in zip(
            *(each.tolist() for each in (*columns, *estimates)), strict=True
        )
    ]


def compute_log_rank_p_value(
    first: tuple[Array, Array], second: tuple[Array, Array]
) -> float | None:
    """Each sample is (hours, has_event)."""
    from scipy.stats import CensoredData, logrank

    if not (len(first[0]) and len(second[0]) and (first[1].any() or second[1].any())):
        return None
    samples = (CensoredData.right_censored(hours, ~events) for hours, events in (first, second))
    with np.errstate(invalid="ignore", divide="ignore"):
        p_value = float(logrank(*samples).pvalue)
    return None if math.isnan(p_value) else p_value
