"""Labelled text: what every method trains on and is scored against."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mercury.arrays import Array, compute_offsets
from mercury.text.segmentation.tokens import Tokens

# Flags combined with a tag, for partially labelled corpora.
NEGATION_ONLY = 64  # the label says only whether the character is negated
UNLABELLED = 128


@dataclass(frozen=True)
class Example:
    text: str
    labels: bytes  # one tag per character
    group: str = ""  # report id: a group is never split between train and test
    mentions: tuple[tuple[int, int], ...] = ()  # the spans to score, in a corpus of mentions
    question: bool = False


def get_token_labels(examples: Sequence[Example], tokens: Tokens) -> Array:
    """The label of each token of the examples' texts: that of its first character."""
    labels = np.frombuffer(b"".join(example.labels for example in examples), np.uint8)
    text_starts = compute_offsets([len(example.labels) for example in examples])
    per_token: Array = labels[text_starts[tokens.text_index] + tokens.start]
    return per_token
