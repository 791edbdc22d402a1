"""Correlation-based feature selection with best-first search (Hall 1999; Rokach, 3.4.2)."""

import heapq
from collections.abc import Callable
from functools import cache

import numpy as np

from mercury.arrays import Array

_MAX_STALE_EXPANSIONS = 5  # consecutive expansions without improvement


def select_features(table: Array, target: Array) -> list[int]:
    """The rows of a [feature, instance] table that predict the target and not each other."""
    bits = np.packbits(table, axis=1)
    ones = table.sum(axis=1)
    relevance = compute_symmetric_uncertainty(bits, ones, target)
    redundancy = cache(lambda feature: compute_symmetric_uncertainty(bits, ones, table[feature]))
    selected = list(_search_best_first(relevance, redundancy))
    # Hall's last step admits what predicts only a few instances, as a rare cue does.
    max_redundancy = np.max([np.zeros(len(table)), *map(redundancy, selected)], axis=0)
    for feature in np.argsort(-relevance, kind="stable").tolist():
        if relevance[feature] > max_redundancy[feature]:
            selected.append(feature)
            max_redundancy = np.maximum(max_redundancy, redundancy(feature))
    return selected


def compute_symmetric_uncertainty(bits: Array, ones: Array, other: Array) -> Array:
    """Of each packed row with `other`: 2 I(X; Y) / (H(X) + H(Y)), from 0 to 1."""
    size, others = len(other), other.sum()
    both = np.bitwise_count(bits & np.packbits(other)).sum(axis=1, dtype=np.int64)
    probabilities = np.arange(size + 1) / size
    entropy_terms = -probabilities * np.log(np.maximum(probabilities, 1e-300))
    marginal_entropies = (
        entropy_terms[ones]
        + entropy_terms[size - ones]
        + entropy_terms[others]
        + entropy_terms[size - others]
    )
    pair_entropy = entropy_terms[
        [both, ones - both, others - both, size - ones - others + both]
    ].sum(axis=0)
    uncertainty: Array = (
        2 * (marginal_entropies - pair_entropy) / np.maximum(marginal_entropies, 1e-12)
    ).round(12)
    return uncertainty


def _search_best_first(relevance: Array, redundancy: Callable[[int], Array]) -> tuple[int, ...]:
    """Merit = k mean(r_cf) / sqrt(k + k (k - 1) mean(r_ff)), computed from the sums."""
    best: tuple[float, tuple[int, ...]] = (0.0, ())
    queue, seen, stale = [best], set(), 0
    while queue and stale < _MAX_STALE_EXPANSIONS:
        subset = list(heapq.heappop(queue)[1])
        overlap = sum(map(redundancy, subset), np.zeros(len(relevance)))
        merits = (relevance[subset].sum() + relevance) / np.sqrt(
            overlap[subset].sum() + 2 * overlap + 1
        )
        merits[subset] = 0
        stale += 1
        # Lower-ranked children could not be expanded before the search stops.
        for feature in np.argsort(-merits, kind="stable")[: 2 * _MAX_STALE_EXPANSIONS].tolist():
            child = -float(merits[feature]), tuple(sorted([*subset, feature]))
            if merits[feature] > 0 and child[1] not in seen:
                seen.add(child[1])
                heapq.heappush(queue, child)
                if child[0] < best[0] - 1e-5:
                    best, stale = child, 0
    return best[1]
