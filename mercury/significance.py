"""A paired significance test, over folds or questions."""

from collections.abc import Sequence

import numpy as np

_MAX_EXACT_PAIRS = 14  # 2**14 sign patterns are fewer than _PERMUTATION_COUNT
_PERMUTATION_COUNT = 20_000


def compute_paired_p_value(a: Sequence[float], b: Sequence[float]) -> float:
    """Fisher's two-sided randomisation test of the mean difference: exact for few pairs."""
    if len(a) != len(b):
        raise ValueError("`a` and `b` must have the same length")
    differences = np.asarray(a, float) - np.asarray(b, float)
    differences = differences[differences != 0]
    pair_count = len(differences)
    # tolerance for rounding
    observed = abs(differences.sum()) - 1e-9 * np.abs(differences).sum()
    if pair_count <= _MAX_EXACT_PAIRS:
        signs = (np.arange(2**pair_count)[:, None] >> np.arange(pair_count) & 1) * 2 - 1
        return float((np.abs(signs @ differences) >= observed).mean())
    rng, sums = np.random.default_rng(0), np.zeros(_PERMUTATION_COUNT)
    for difference in differences:
        sums += rng.choice([-difference, difference], _PERMUTATION_COUNT)
    # The observed signs count as a draw, so that the estimate is never zero.
    return (int((np.abs(sums) >= observed).sum()) + 1) / (_PERMUTATION_COUNT + 1)
