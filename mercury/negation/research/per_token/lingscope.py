"""Two CRFs in the style of LingScope (Agarwal & Yu 2010): one finds cues, the next their scopes.

There is no part-of-speech tagger here; words and their endings stand in for its tags.
"""

from collections.abc import Sequence

import numpy as np

from mercury.arrays import Array
from mercury.negation.model_archive import SavedModel
from mercury.negation.research.config import TrainingConfig
from mercury.negation.research.crfsuite import Crf, Features, extract_window_features, train_crf
from mercury.negation.research.examples import Example
from mercury.negation.research.per_token.sentences import (
    IN_CUE,
    TAG_BY_LABEL,
    Sentence,
    SentenceTagger,
    find_runs,
    find_scopes,
    list_labelled_sentences,
    require_cues,
    to_ioc_labels,
)
from mercury.text.tags import ABSENT

_BEFORE, _WITHIN, _AFTER = range(3)  # two outside states, so that a chain has one scope


class LingScopeTagger(SentenceTagger):
    def __init__(self, cues: Crf, scopes: Crf) -> None:
        self._cues, self._scopes = cues, scopes

    def tag_sentence(self, sentence: Sentence) -> Array:
        is_cue = self._cues.predict_labels(extract_window_features(sentence.words)) > 0
        tags = np.zeros(len(is_cue), np.uint8)
        for cue in find_runs(is_cue):
            tags[
                self._scopes.predict_labels(_extract_scope_features(sentence.words, cue)) == _WITHIN
            ] = ABSENT
        tags[is_cue] = TAG_BY_LABEL[IN_CUE]
        return tags


def train_model(examples: Sequence[Example], config: TrainingConfig) -> SavedModel:
    labelled = list_labelled_sentences(examples)
    require_cues(labelled)
    cues = (
        (extract_window_features(sentence.words), (to_ioc_labels(labels) == IN_CUE).astype(int))
        for sentence, labels in labelled
    )
    scopes = (
        (
            _extract_scope_features(sentence.words, scope.cue),
            np.digitize(range(len(labels)), [scope.tokens.start, scope.tokens.stop]),
        )
        for sentence, labels in labelled
        for scope in find_scopes(labels)
    )
    epochs = config.epochs
    return SavedModel(arrays={"cues": train_crf(cues, epochs), "scopes": train_crf(scopes, epochs)})


def load_model(saved: SavedModel) -> LingScopeTagger:
    return LingScopeTagger(Crf(saved.arrays["cues"]), Crf(saved.arrays["scopes"]))


def _extract_scope_features(words: list[str], cue: range) -> Features:
    name = " ".join(words[cue.start : cue.stop])
    # The words beside the cue show the passive voice, in which a scope takes in the subject.
    before, after = "".join(words[: cue.start][-1:]), "".join(words[cue.stop :][:1])[-2:]
    features = extract_window_features(words)
    for position, token_features in enumerate(features):
        distance = position - min(max(position, cue[0]), cue[-1])
        side = (distance > 0) - (distance < 0)
        token_features += [
            f"at={min(max(distance, -5), 5)}",
            f"{side}:cue={name}",
            f"{side}:{words[position]}",
        ]
        token_features += [f"{side}:before={before} {name}", f"{side}:after={name} {after}"]
    return features
