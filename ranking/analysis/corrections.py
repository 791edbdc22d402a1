"""Reviewers' values for cells, and their agreement with Mercury's.

A correction is a statement about the reports that its cell was read from. It replaces Mercury's
value for those reports in any row that has them all, and is aggregated with the row's other
reports. So it outlives a rebuild, a new EEG and a merge of patients.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from mercury.ranking.analysis.variables import CellValue


@dataclass
class Correction:
    variable: str  # `Variable.key`
    report_ids: list[str]  # sorted
    patient_id: str  # when it was made
    value: CellValue
    reviewer: str
    note: str
    time: str  # UTC


CorrectionLoader = Callable[[str], Sequence[Correction]]  # by variable key, the oldest first


@dataclass
class Agreement:
    """Between Mercury and the reviewers, over the cells of one variable that were reviewed."""

    reviewed: int
    agreed: int
    kappa: float | None  # Cohen's; None for a number, or if all the answers are one and the same
    unapplied: int  # corrections that cover only some of a row's reports, and others too


def compute_agreement(
    pairs: Sequence[tuple[CellValue, CellValue]], is_numeric: bool, unapplied_count: int
) -> Agreement:
    count, agreed = len(pairs), sum(first == second for first, second in pairs)
    firsts, seconds = Counter(pair[0] for pair in pairs), Counter(pair[1] for pair in pairs)
    expected_matches = sum(firsts[value] * seconds[value] for value in firsts)  # over all pairings
    has_kappa = not is_numeric and expected_matches < count**2
    kappa = (
        (agreed * count - expected_matches) / (count**2 - expected_matches) if has_kappa else None
    )
    return Agreement(count, agreed, kappa, unapplied_count)
