"""Pattern learning: mine, widen gaps, drop trivial patterns, then select features."""

import random
from collections.abc import Iterator, Sequence

import numpy as np

from mercury.negation.research.config import TrainingConfig
from mercury.negation.research.per_mention.contexts import (
    MAX_CONTEXT_WORDS,
    Context,
    Instances,
    Words,
)
from mercury.negation.research.per_mention.cue_words import CueWords, learn_cue_words
from mercury.negation.research.per_mention.lcs import mine_lcs_steps
from mercury.negation.research.per_mention.patterns import (
    AFTER,
    BEFORE,
    MAX_GAPS,
    Pattern,
    Step,
    match_patterns,
)
from mercury.negation.research.per_mention.selection import select_features
from mercury.negation.research.per_mention.teiresias import mine_teiresias_steps
from mercury.text.lexicon.spelling import stem

_MAX_SEQUENCES = 2000  # per class; more yield few new patterns
_MATCH_BATCH_SIZE = 2000  # bounds the memory of matching


def learn_negative_patterns(
    instances: Instances, cues: CueWords, learner: str, config: TrainingConfig
) -> set[Pattern]:
    """Return patterns with a cue word: in full, truncated after the cue, and the cue alone."""
    patterns = {Pattern(side, (Step(0, gap, word),)) for side, word in cues for gap in MAX_GAPS}
    stems = {(side, stem(word)) for side, word in cues}
    for pattern in _learn_patterns(
        instances.select_rows(instances.negated).contexts, learner, config
    ):
        for length, step in enumerate(pattern.steps, 1):
            if (pattern.side, stem(step.word)) in stems:
                patterns |= {pattern, Pattern(pattern.side, pattern.steps[:length])}
    return patterns


def learn_positive_patterns(
    instances: Instances, learner: str, config: TrainingConfig
) -> set[Pattern]:
    return _learn_patterns(instances.select_rows(~instances.negated).contexts, learner, config)


def _learn_patterns(
    contexts: Sequence[Context], learner: str, config: TrainingConfig
) -> set[Pattern]:
    patterns = {pattern.round_gaps() for pattern in set(_mine_patterns(contexts, learner, config))}
    return {pattern for pattern in patterns if not pattern.trivial}


def _mine_patterns(
    contexts: Sequence[Context], learner: str, config: TrainingConfig
) -> Iterator[Pattern]:
    rng = random.Random(config.seed)
    for side in (BEFORE, AFTER):
        sides = [_strip_full_stop(getattr(context, side)) for context in contexts]
        sides = [words for words in sides if words]
        sides = rng.sample(sides, min(len(sides), _MAX_SEQUENCES))
        if learner == "lcs":
            step_sequences = mine_lcs_steps(sides, rng)
        else:
            # The paper's K of 10 would leave a small corpus without patterns.
            defaults = 2, MAX_CONTEXT_WORDS + 1, min(max(len(sides) // 100, 2), 10)
            step_sequences = mine_teiresias_steps(sides, *(config.teiresias or defaults))
        yield from (Pattern(side, steps) for steps in step_sequences)


def _strip_full_stop(words: Words) -> Words:
    return words[:-1] if words[-1:] == (".",) else words


def select_patterns(candidates: set[Pattern], instances: Instances) -> list[Pattern]:
    """Run feature selection, keeping only the most general of equivalent candidates."""
    ordered = sorted(candidates, key=lambda p: (len(p.steps), -sum(s.max_gap for s in p.steps), p))
    distinct: dict[bytes, Pattern] = {}
    for start in range(0, len(ordered), _MATCH_BATCH_SIZE):
        batch = ordered[start : start + _MATCH_BATCH_SIZE]
        for pattern, row in zip(
            batch, np.packbits(match_patterns(batch, instances.contexts), 1), strict=True
        ):
            distinct.setdefault(row.tobytes(), pattern)
    patterns = list(distinct.values())
    selected_rows = select_features(match_patterns(patterns, instances.contexts), instances.negated)
    return [patterns[row] for row in selected_rows]


def learn_two_class_patterns(
    instances: Instances, learner: str, config: TrainingConfig
) -> list[Pattern]:
    negative = learn_negative_patterns(instances, learn_cue_words(instances), learner, config)
    return select_patterns(
        negative | learn_positive_patterns(instances, learner, config), instances
    )
