"""The CRF baseline: one chain labels cues and scopes at once, from the words around each token."""

from collections.abc import Sequence

from mercury.arrays import Array
from mercury.negation.model_archive import SavedModel
from mercury.negation.research.config import TrainingConfig
from mercury.negation.research.crfsuite import Crf, extract_window_features, train_crf
from mercury.negation.research.examples import Example
from mercury.negation.research.per_token.sentences import (
    TAG_BY_LABEL,
    Sentence,
    SentenceTagger,
    list_labelled_sentences,
    to_ioc_labels,
)


class CrfTagger(SentenceTagger):
    def __init__(self, crf: Crf) -> None:
        self._crf = crf

    def tag_sentence(self, sentence: Sentence) -> Array:
        tags: Array = TAG_BY_LABEL[
            self._crf.predict_labels(extract_window_features(sentence.words))
        ]
        return tags


def train_model(examples: Sequence[Example], config: TrainingConfig) -> SavedModel:
    labelled = list_labelled_sentences(examples)
    sequences = (
        (extract_window_features(sentence.words), to_ioc_labels(labels))
        for sentence, labels in labelled
    )
    return SavedModel(arrays={"crf": train_crf(sequences, config.epochs)})


def load_model(saved: SavedModel) -> CrfTagger:
    return CrfTagger(Crf(saved.arrays["crf"]))
