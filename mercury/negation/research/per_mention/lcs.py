"""Patterns from the longest common subsequence of two contexts of one class (Rokach, 3.3.1)."""

import random
from collections.abc import Iterator, Sequence
from itertools import combinations

from rapidfuzz.distance import LCSseq

from mercury.negation.research.per_mention.contexts import Words
from mercury.negation.research.per_mention.patterns import Step

_MAX_PAIRS = 10_000  # the paper's 140 sentences of a class give 9,730


def mine_lcs_steps(sides: Sequence[Words], rng: random.Random) -> Iterator[tuple[Step, ...]]:
    if len(sides) * (len(sides) - 1) <= 2 * _MAX_PAIRS:
        return (find_common_steps(*pair) for pair in combinations(sides, 2))
    return (find_common_steps(*rng.sample(sides, 2)) for _ in range(_MAX_PAIRS))


def find_common_steps(first: Words, second: Words) -> tuple[Step, ...]:
    """The shared words; what only one has, or each has differently, becomes a gap."""
    steps, ends = [], (0, 0)
    for block in LCSseq.editops(first, second).as_matching_blocks():
        skipped = block.a - ends[0], block.b - ends[1]
        for word in first[block.a : block.a + block.size]:
            steps.append(Step(min(skipped), max(skipped), word))
            skipped = 0, 0
        ends = block.a + block.size, block.b + block.size
    return tuple(steps)
