"""The text of an outcome's `value`: what a criterion was compared with."""

from math import isnan

import numpy as np

from mercury.arrays import Array
from mercury.indexer.format import bitmaps
from mercury.indexer.format.bitmaps import Bitmap
from mercury.indexer.format.documents import Document
from mercury.indexer.reader.segment import Segment
from mercury.query.criteria import Age, Condition, Dates, Field, Sex
from mercury.query.wording import describe_condition
from mercury.ranking.execution.tree import CriterionNode
from mercury.text.extraction.demographics import SEXES

_MAX_LISTED_REPORTS = 5


def format_condition_value(
    condition: Condition, segment: Segment, report: int, document: Document
) -> str | None:
    match condition:
        case Age():
            age = float(segment.arrays["ages"][report])
            return None if isnan(age) else f"{round(age, 2):g} years"
        case Sex():
            sex: str | None = SEXES[segment.arrays["sexes"][report]]
            return sex
        case Dates():
            return document.date.isoformat() if document.date else None
        case Field(column):
            values = {name.casefold(): value for name, value in document.metadata.items()}
            return values.get(column.casefold())
    return None


def format_timing_failure(node: CriterionNode, status: str, reports: Array) -> str:
    """For one patient's `reports`. It holds no date, because exports may have to shift those."""
    criterion = node.plan.criterion
    if status == "too few EEGs":
        count, window_count = (
            int(np.count_nonzero(bitmaps.test_bits(each, reports)))
            for each in (node.timing.in_window.possible, node.timing.window)
        )
        required = max(criterion.at_least, window_count * (criterion.occurrence == "every"))
        return f"on {count} EEG{'s' * (count != 1)}, not {required}"
    text = f"{_format_positions(node.own.present | node.own.possible, reports)} of {len(reports)}"
    if node.anchor:
        wording = " or ".join(map(describe_condition, node.anchor.plan.criterion.any_of))
        text += f"; {wording} {_format_positions(node.anchor.supporting.possible, reports)}"
    return text


def _format_positions(subset: Bitmap, reports: Array) -> str:
    positions = (np.flatnonzero(bitmaps.test_bits(subset, reports)) + 1).tolist()
    listed = [
        *map(str, positions[:_MAX_LISTED_REPORTS]),
        *["..."] * (len(positions) > _MAX_LISTED_REPORTS),
    ]
    return f"on EEG {', '.join(listed)}" if positions else "on none"
