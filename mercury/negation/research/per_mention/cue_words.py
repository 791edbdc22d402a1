"""Learns which words negate, so that a negative pattern without one can be dropped as trivial.

The paper gives one example of a trivial pattern and no rule. Without this one, the last few negated
mentions are "explained" by whatever words they happen to share.
"""

import numpy as np

from mercury.negation.research.per_mention.contexts import MAX_CONTEXT_WORDS, Instances
from mercury.negation.research.per_mention.patterns import (
    AFTER,
    BEFORE,
    Pattern,
    Step,
    match_patterns,
)

CueWords = set[tuple[str, str]]  # each a side and a word
_WINDOW_SIZES = (2, 10, MAX_CONTEXT_WORDS)
_FALSE_POSITIVE_COST = 0.5  # low, since the trees can still make exceptions
_MIN_GAIN = 1.001  # sentences: a word must explain more than one


def learn_cue_words(instances: Instances) -> CueWords:
    """Greedy set cover: repeatedly pick the word that covers the most uncovered negations."""
    negated = instances.negated
    candidates = {
        (side, word)
        for context in instances.select_rows(negated).contexts
        for side in (BEFORE, AFTER)
        for word in getattr(context, side)
    }
    patterns = [
        Pattern(side, (Step(0, r, word),))
        for side, word in sorted(candidates)
        for r in _WINDOW_SIZES
    ]
    patterns = [pattern for pattern in patterns if not pattern.trivial]
    rows, columns = match_patterns(patterns, instances.contexts).nonzero()
    vote_groups = instances.sentences * 2 + negated  # these share one vote
    votes = 1 / np.bincount(vote_groups)[vote_groups]
    # Scale the cost by class balance, so that a word present everywhere has no gain.
    cost = max(_FALSE_POSITIVE_COST, 1.5 * votes[negated].sum() / votes[~negated].sum())
    utility = np.where(negated, votes, -cost * votes)
    cues: CueWords = set()
    while (gains := np.bincount(rows, utility[columns], minlength=1)).max() > _MIN_GAIN:
        best = gains.argmax()
        cues.add((patterns[best].side, patterns[best].steps[0].word))
        utility[columns[rows == best]] = 0
    return cues
