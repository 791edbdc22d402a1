"""The CRF of Rokach, 4.1.1: it labels the target in the whole sentence, or in what precedes it."""

from collections.abc import Sequence

import numpy as np

from mercury.arrays import Array
from mercury.negation.model_archive import SavedModel
from mercury.negation.research.config import TrainingConfig
from mercury.negation.research.crfsuite import Crf, Features, extract_window_features, train_crf
from mercury.negation.research.examples import Example
from mercury.negation.research.per_mention.contexts import (
    TARGET,
    Context,
    MentionTagger,
    build_instances,
)
from mercury.text.tags import ABSENT, PRESENT

_WORD, _AFFIRMED, _NEGATED = range(3)


class MentionCrfTagger(MentionTagger):
    def __init__(self, saved: SavedModel) -> None:
        super().__init__(saved)
        self._crf, self._after = Crf(saved.arrays["crf"]), saved.values["after"]

    def classify_contexts(self, contexts: Sequence[Context]) -> Array:
        labels = [
            self._crf.predict_labels(_extract_features(c, self._after))[len(c.before)]
            for c in contexts
        ]
        return np.array([ABSENT if label == _NEGATED else PRESENT for label in labels], np.uint8)


def train_model(examples: Sequence[Example], config: TrainingConfig, after: bool) -> SavedModel:
    instances = build_instances(examples, config)
    sequences = []
    for context, negated in zip(instances.contexts, instances.negated, strict=True):
        features = _extract_features(context, after)
        labels = [_WORD] * len(features)
        labels[len(context.before)] = _NEGATED if negated else _AFFIRMED
        sequences.append((features, labels))
    return SavedModel({"after": after}, {"crf": train_crf(sequences, config.epochs)})


def _extract_features(context: Context, after: bool) -> Features:
    following = context.after if after else ()
    features = extract_window_features([*reversed(context.before), TARGET, *following])
    # The label chain carries no long-range context, so add distant words as target features.
    features[len(context.before)] += [
        *(f"before={word}" for word in dict.fromkeys(context.before)),
        *(f"after={word}" for word in dict.fromkeys(following)),
    ]
    return features
