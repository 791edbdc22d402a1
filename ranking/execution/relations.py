"""Temporal relations between findings, within one recording and across a patient's reports.

Each event is known only to an interval, so a relation is certain (it holds for all times in the
intervals), undecided (for some) or false. Times are whole seconds, as float64.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mercury.arrays import Array, expand_ranges
from mercury.indexer.format import bitmaps
from mercury.indexer.format.bitmaps import Bitmap
from mercury.indexer.reader.segment import Segment
from mercury.query.criteria import Range, Relation

_SECONDS_PER_HOUR, _SECONDS_PER_DAY = 3600, 86_400
_MAX_PAIRS_PER_CHUNK = 1_000_000


class StatedTimes(NamedTuple):
    """The `time` values of some mentions, in hours from the start of their recordings."""

    report: Array
    low: Array
    high: Array


class Events(NamedTuple):
    """Parallel arrays, by ascending report."""

    report: Array
    day: Array  # 0 if unknown
    start: Array  # of the recording, from midnight; NaN if unknown
    earliest: Array  # from the start of the recording
    latest: Array
    earliest_absolute: Array
    latest_absolute: Array

    def select_rows(self, rows: Array) -> Events:
        return Events(*(column[rows] for column in self))


def build_events(segment: Segment, reports: Bitmap, times: StatedTimes) -> Events:
    """An event per stated time in `reports`; a report with none has one that spans it."""
    is_timed = bitmaps.test_bits(reports, times.report)
    untimed = bitmaps.list_members(reports & ~bitmaps.from_members(times.report, segment.size))
    report = np.concatenate([times.report[is_timed], untimed])
    order = report.argsort(kind="stable")
    stated = (hours[is_timed].astype(np.float64) * _SECONDS_PER_HOUR for hours in times[1:])
    lengths = segment.arrays["recording_minutes"][untimed].astype(np.float64) * 60
    earliest = np.concatenate([next(stated), np.zeros(len(untimed))])[order].round()
    latest = np.concatenate([next(stated), lengths])[order].round()
    report = report[order]
    day = segment.arrays["days"][report].astype(np.int64)
    start = (segment.arrays["start_minutes"][report].astype(np.float64) * 60).round()
    midnight, last_second = day * _SECONDS_PER_DAY, _SECONDS_PER_DAY - 1
    latest_start = np.nan_to_num(start, nan=last_second)
    # With neither a time nor a recording length, the event is somewhere on the report's date.
    end = np.where(np.isnan(latest), np.maximum(latest_start, last_second), latest_start + latest)
    return Events(
        report,
        day,
        start,
        earliest,
        np.where(np.isnan(latest), np.inf, latest),
        np.where(day > 0, midnight + np.nan_to_num(start) + earliest, -np.inf),
        np.where(day > 0, midnight + end, np.inf),
    )


def filter_by_relation(
    segment: Segment, events: Events, anchors: Events, relation: Relation, is_denial: bool
) -> tuple[Bitmap, Bitmap]:
    """The reports of `events` that are related to an anchor: certainly, and at least possibly.

    A denial holds for its whole recording, so it is related to any anchor in the same report.
    """
    certain_reports, possible_reports = np.zeros((2, segment.size), bool)
    for event_rows, anchor_rows in _iter_pairs(segment, events, anchors):
        event, anchor = events.select_rows(event_rows), anchors.select_rows(anchor_rows)
        ordered = (anchor, event) if relation.order == "before" else (event, anchor)
        is_same_report = event.report == anchor.report
        is_allowed = relation.same_report is None or is_same_report == relation.same_report
        for result, is_related in zip(
            (certain_reports, possible_reports), _compare_events(*ordered, relation), strict=True
        ):
            result[event.report[(is_related | is_same_report & is_denial) & is_allowed]] = True
    return bitmaps.from_flags(certain_reports), bitmaps.from_flags(possible_reports)


def _iter_pairs(segment: Segment, events: Events, anchors: Events) -> Iterator[tuple[Array, Array]]:
    """The rows of every (event, anchor) pair of one patient, in chunks that bound memory."""
    patients, anchor_patients = (segment.get_patients(each.report) for each in (events, anchors))
    firsts = anchor_patients.searchsorted(patients)
    counts = anchor_patients.searchsorted(patients, "right") - firsts
    limits = range(_MAX_PAIRS_PER_CHUNK, int(counts.sum()), _MAX_PAIRS_PER_CHUNK)
    for start, stop in pairwise([0, *counts.cumsum().searchsorted(limits), len(counts)]):
        chunk = slice(start, stop)
        yield (
            np.arange(start, stop).repeat(counts[chunk]),
            expand_ranges(firsts[chunk], counts[chunk]),
        )


def _compare_events(later: Events, earlier: Events, relation: Relation) -> tuple[Array, Array]:
    """Per pair, whether the relation certainly holds, and whether it may."""
    is_same_report = later.report == earlier.report
    is_dated, day_gap = (later.day > 0) & (earlier.day > 0), later.day - earlier.day
    min_gap = np.where(
        is_same_report,
        later.earliest - earlier.latest,
        later.earliest_absolute - earlier.latest_absolute,
    )
    max_gap = np.where(
        is_same_report,
        later.latest - earlier.earliest,
        later.latest_absolute - earlier.earliest_absolute,
    )
    if relation.order == "around":
        is_certain, is_possible = np.ones((2, len(day_gap)), bool)
        min_gap, max_gap = np.maximum(min_gap, -max_gap), np.maximum(max_gap, -min_gap)
    else:
        start_gap = later.start - earlier.start
        is_later_report = is_dated & ((day_gap > 0) | (day_gap == 0) & (start_gap > 0))
        is_unordered = ~is_dated | (day_gap == 0) & np.isnan(start_gap)
        uses_times = is_same_report | (relation.hours is not None)
        is_certain = np.where(
            uses_times, (max_gap > 0) & ((min_gap >= 0) | is_later_report), is_later_report
        )
        is_possible = np.where(uses_times, max_gap > 0, is_later_report | is_unordered)
    if relation.hours is not None:
        min_gap = np.maximum(min_gap, 0)
        is_certain &= _check_bounds(min_gap, max_gap, relation.hours)
        is_possible &= _check_bounds(max_gap, min_gap, relation.hours)
    if relation.within_days is not None:
        is_near = is_same_report | is_dated & (np.abs(day_gap) <= relation.within_days)
        is_certain &= is_near
        is_possible &= is_near | ~is_dated
    return is_certain, is_possible


def _check_bounds(above: Array, below: Array, hours: Range) -> Array:
    """Whether the gaps `above` meet the lower bounds of `hours`, and `below` its upper bounds."""
    is_within = np.ones(len(above), bool)
    for bound, compare, gaps in (
        (hours.at_least, np.greater_equal, above),
        (hours.more_than, np.greater, above),
        (hours.at_most, np.less_equal, below),
        (hours.less_than, np.less, below),
    ):
        if bound is not None:
            is_within &= compare(gaps, round(bound * _SECONDS_PER_HOUR))
    return is_within
