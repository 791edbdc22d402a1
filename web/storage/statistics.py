"""Inter-rater agreement, reproducible sampling and confidence intervals."""

import hashlib
import heapq
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass

_TAIL_PROBABILITY = 0.025


@dataclass
class Interval:
    """An estimate with its 95% confidence limits."""

    value: float
    low: float
    high: float

    def divide_by(self, divisor: float) -> Interval:
        return Interval(self.value / divisor, self.low / divisor, self.high / divisor)

    def clamp_to(self, lowest: float, highest: float) -> Interval:
        return Interval(*(min(max(each, lowest), highest) for each in astuple(self)))


def compute_cohens_kappa(pairs: Sequence[tuple[str, str]]) -> float | None:
    """Cohen (1960). Undefined when both reviewers gave one and the same answer throughout."""
    first_counts, second_counts = (Counter(side) for side in zip(*pairs, strict=True))
    total, agreed = len(pairs), sum(first == second for first, second in pairs)
    expected_agreement = sum(
        count * second_counts[answer] for answer, count in first_counts.items()
    )
    return (
        None
        if expected_agreement == total**2
        else (agreed * total - expected_agreement) / (total**2 - expected_agreement)
    )


def estimate_total(successes: int, sample_size: int, frame_size: int) -> Interval:
    """Estimate the successes in a frame from a simple random sample of it.

    The limits are exact: they hold every total under which both hypergeometric tails of
    `successes` exceed 2.5%.
    """
    from scipy.stats import hypergeom

    def is_above_lower_limit(total: int) -> bool:
        return bool(hypergeom.sf(successes - 1, frame_size, total, sample_size) > _TAIL_PROBABILITY)

    def is_above_upper_limit(total: int) -> bool:
        return bool(hypergeom.cdf(successes, frame_size, total, sample_size) <= _TAIL_PROBABILITY)

    totals = range(successes, frame_size - (sample_size - successes) + 1)
    return Interval(
        frame_size * successes / sample_size,
        totals[bisect_left(totals, True, key=is_above_lower_limit)],
        totals[bisect_left(totals, True, key=is_above_upper_limit) - 1],
    )


def draw_random_sample(patient_ids: Iterable[str], size: int, seed: int) -> list[str]:
    """Return the `size` ids with the smallest SHA-256 of "SEED:ID". The sample is reproducible, and
    a larger `size` extends it.
    """
    return heapq.nsmallest(
        size,
        patient_ids,
        key=lambda patient_id: hashlib.sha256(f"{seed}:{patient_id}".encode()).digest(),
    )
