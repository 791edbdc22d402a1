"""The HMM tagger of Rokach, 4.1.1, with a state for each important word.

All other words share one state, and the target has two: negated and not. Each word but the target
thus determines its state, so the Viterbi path depends only on the
transitions into and out of the target.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from mercury.arrays import Array
from mercury.negation.model_archive import SavedModel
from mercury.negation.research.config import TrainingConfig
from mercury.negation.research.examples import Example
from mercury.negation.research.per_mention.cascade import learn_stages
from mercury.negation.research.per_mention.contexts import (
    Context,
    MentionTagger,
    Words,
    build_instances,
)
from mercury.text.tags import ABSENT, PRESENT

_AFFIRMED, _NEGATED, _UNIMPORTANT, _BOUNDARY, _FIRST_WORD = range(5)
_FREQUENT_WORDS = 100
_SMOOTHING = 0.1  # added to the count of every transition


class HmmTagger(MentionTagger):
    def __init__(self, saved: SavedModel) -> None:
        super().__init__(saved)
        self._states = {word: n for n, word in enumerate(saved.values["words"], _FIRST_WORD)}
        self._transitions = saved.arrays["transitions"]

    def classify_contexts(self, contexts: Sequence[Context]) -> Array:
        before = [_to_states(context.before, self._states)[0] for context in contexts]
        after = [_to_states(context.after, self._states)[0] for context in contexts]
        affirmed, negated = (
            self._transitions[before, state] * self._transitions[state, after]
            for state in (_AFFIRMED, _NEGATED)
        )
        return np.where(negated > affirmed, ABSENT, PRESENT).astype(np.uint8)


def train_model(examples: Sequence[Example], config: TrainingConfig, states: str) -> SavedModel:
    instances = build_instances(examples, config)
    if states == "cascade":
        stages = learn_stages(instances, "lcs", config)
        words = sorted(
            {step.word for s in stages for p in s.collect_patterns() for step in p.steps}
        )
    else:
        word_counts = Counter(word for c in instances.contexts for word in (*c.before, *c.after))
        words = [word for word, _ in word_counts.most_common(_FREQUENT_WORDS)]
    state_by_word = {word: number for number, word in enumerate(words, _FIRST_WORD)}
    counts = np.full((_FIRST_WORD + len(words),) * 2, _SMOOTHING)
    for context, negated in zip(instances.contexts, instances.negated, strict=True):
        target = _NEGATED if negated else _AFFIRMED
        path = [
            *_to_states(context.before, state_by_word)[::-1],
            target,
            *_to_states(context.after, state_by_word),
        ]
        np.add.at(counts, (path[:-1], path[1:]), 1)
    return SavedModel({"words": words}, {"transitions": counts / counts.sum(axis=1, keepdims=True)})


def _to_states(side: Words, states: dict[str, int]) -> list[int]:
    return [*(states.get(word, _UNIMPORTANT) for word in side), _BOUNDARY]
