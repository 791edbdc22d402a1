"""Patterns of words and gaps on one side of a mention, and a matcher that never backtracks."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mercury.arrays import Array
from mercury.negation.research.per_mention.contexts import MAX_CONTEXT_WORDS, TARGET, Context, Words
from mercury.text.lexicon.spelling import stem

BEFORE, AFTER, ANYWHERE = "before", "after", "anywhere"
_MIN_GAPS, MAX_GAPS = (0, 5, 20), (0, 2, 5, 10, 20, MAX_CONTEXT_WORDS)
_STOP_WORDS = frozenset("a an the of in on to and".split())


class Step(NamedTuple):
    """Skip from `min_gap` to `max_gap` words, then match `word`."""

    min_gap: int
    max_gap: int
    word: str


class Pattern(NamedTuple):
    side: str
    steps: tuple[Step, ...]  # outward from the target

    @property
    def anchored(self) -> bool:
        return not any(step.max_gap for step in self.steps)

    @property
    def trivial(self) -> bool:
        return all(step.word in _STOP_WORDS or step.word in ",.-" for step in self.steps)

    def round_gaps(self) -> Pattern:
        """Wider gaps, so that patterns which differ only in distance become one (3.4.1)."""
        steps = (
            Step(
                max(gap for gap in _MIN_GAPS if gap <= min_gap),
                min(gap for gap in MAX_GAPS if gap >= max_gap),
                word,
            )
            for min_gap, max_gap, word in self.steps
        )
        return Pattern(self.side, tuple(steps))

    def __str__(self) -> str:
        if self.side == ANYWHERE:
            return f"the word '{self.steps[0].word}'"
        parts = [TARGET]
        for min_gap, max_gap, word in self.steps:
            parts += [f"{{{min_gap},{max_gap}}}", word] if max_gap else [word]
        return " ".join(parts if self.side == AFTER else reversed(parts))


def match_patterns(patterns: Sequence[Pattern], contexts: Sequence[Context]) -> Array:
    """[pattern, context]: does it match? Words match by stem, so "denies" is "denied".

    One pass builds a bitmask of each word's positions in each context. Each step then
    shifts the reachable positions over its gap and keeps those of its word (shift-and matching).
    """
    pattern_stems = {stem(step.word) for pattern in patterns for step in pattern.steps}
    table = np.zeros((len(patterns), len(contexts)), bool)
    for side in (BEFORE, AFTER):
        positions = _index_positions(
            [getattr(context, side) for context in contexts], pattern_stems
        )
        for row, pattern in enumerate(patterns):
            if pattern.side in (side, ANYWHERE):
                table[row] |= _match_steps(pattern.steps, positions, len(contexts))
    return table


def _index_positions(sides: Sequence[Words], pattern_stems: set[str]) -> dict[str, Array]:
    positions: dict[str, Array] = defaultdict(lambda: np.zeros(len(sides), np.uint64))
    for row, words in enumerate(sides):
        for position, word in enumerate(map(stem, words)):
            if word in pattern_stems:
                positions[word][row] |= 1 << position
    return positions


def _match_steps(steps: Sequence[Step], positions: dict[str, Array], size: int) -> Array:
    reachable: Array = np.ones(size, np.uint64)
    for min_gap, max_gap, word in steps:
        reachable <<= min_gap
        covered = 1
        while covered <= max_gap - min_gap:  # doubling: six shifts span any gap
            shift = min(covered, max_gap - min_gap + 1 - covered)
            reachable |= reachable << shift
            covered += shift
        reachable = (reachable & positions.get(stem(word), 0)) << 1
    return reachable.astype(bool)
