"""Scores a tagger on labelled text: per mention where the corpus marks them, else per token."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from mercury.arrays import Array
from mercury.negation.research.examples import NEGATION_ONLY, UNLABELLED, Example, get_token_labels
from mercury.negation.research.per_mention.contexts import locate_mentions
from mercury.negation.spans import tag_spans
from mercury.text.segmentation.layout import segment_texts
from mercury.text.tags import ABSENT, CERTAINTY, FAMILY, Tagger


@dataclass(frozen=True)
class Scores:
    """Precision, recall, F1 and accuracy are of negation."""

    items: int
    precision: float
    recall: float
    f1: float
    accuracy: float
    assertion_accuracy: float | None  # five classes; None if the corpus labels only negation


def predict_items(tagger: Tagger, examples: Sequence[Example]) -> tuple[Array, Array]:
    """The label and the predicted tag of each scored item."""
    expected, predicted = [], []
    for question, by_mention in product((False, True), repeat=2):
        group = [e for e in examples if (e.question, bool(e.mentions)) == (question, by_mention)]
        layout = segment_texts([example.text for example in group], question)
        if by_mention:
            spans, labels = locate_mentions(group, layout)
            expected.append(labels)
            predicted.append(tag_spans(tagger, layout, spans))
        else:
            labels = get_token_labels(group, layout.tokens)
            scored = layout.tokens.is_word & (labels < UNLABELLED)
            expected.append(labels[scored])
            predicted.append(tagger.tag(layout)[scored])
    return np.concatenate(expected), np.concatenate(predicted)


def compute_scores(expected: Array, predicted: Array) -> Scores:
    negated, predicted_negated = expected & CERTAINTY == ABSENT, predicted & CERTAINTY == ABSENT
    true_positives = int((negated & predicted_negated).sum())
    is_fully_labelled = expected < NEGATION_ONLY
    is_correct = _to_assertions(expected[is_fully_labelled]) == _to_assertions(
        predicted[is_fully_labelled]
    )
    return Scores(
        items=len(expected),
        precision=true_positives / max(int(predicted_negated.sum()), 1),
        recall=true_positives / max(int(negated.sum()), 1),
        f1=2 * true_positives / max(int(negated.sum() + predicted_negated.sum()), 1),
        accuracy=int((negated == predicted_negated).sum()) / max(len(expected), 1),
        assertion_accuracy=float(is_correct.mean()) if is_fully_labelled.any() else None,
    )


def _to_assertions(tags: Array) -> Array:
    return np.where(tags & FAMILY, FAMILY, tags & CERTAINTY)
