"""A token's tag, packed into one byte.

Bits 0-1 hold the certainty; the flags above them are independent, so that "no family history of
seizures" keeps both its negation and its subject.
"""

from typing import Literal, Protocol

import numpy as np

from mercury.arrays import Array
from mercury.text.segmentation.layout import SegmentedBatch

PRESENT, ABSENT, POSSIBLE, HYPOTHETICAL = range(4)
CERTAINTY = 3
FAMILY = 4
HISTORICAL = 8
MEANING = 15  # all but the cue flag
CUE = 16

Assertion = Literal["present", "absent", "possible", "hypothetical", "family"]
ASSERTIONS: tuple[Assertion, ...] = ("present", "absent", "possible", "hypothetical", "family")


class Tagger(Protocol):
    def tag(self, layout: SegmentedBatch) -> Array:
        """One uint8 tag per token. A text's tags never depend on the rest of the batch."""


def get_assertion(tag: int) -> Assertion:
    return "family" if tag & FAMILY else ASSERTIONS[tag & CERTAINTY]


def compute_span_tag(tags: Array, is_word: Array) -> int:
    """The tag of most of a span's words, cues aside; the later word breaks a tie."""
    plain = is_word & (tags & CUE == 0)
    votes = (tags[plain] if plain.any() else tags) & MEANING
    if not len(votes):
        return PRESENT
    weights = 1 + np.arange(len(votes)) / len(votes) ** 2
    certainty = np.bincount(votes & CERTAINTY, weights).argmax()
    flags = np.bincount(votes & (FAMILY | HISTORICAL), weights).argmax()
    return int(certainty | flags)
