"""Sentences as the per-token methods read them, and the cues and scopes in their labels."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from mercury.arrays import Array
from mercury.errors import MercuryError
from mercury.negation.research.examples import NEGATION_ONLY, UNLABELLED, Example, get_token_labels
from mercury.text.segmentation.layout import SegmentedBatch, segment_texts
from mercury.text.tags import ABSENT, CERTAINTY, CUE, FAMILY, HISTORICAL, PRESENT

OUTSIDE, INSIDE, IN_CUE = range(3)  # the paper's O, I and C
TAG_BY_LABEL = np.array([PRESENT, ABSENT, ABSENT | CUE], np.uint8)


@dataclass(frozen=True)
class Sentence:
    """A sentence, preceded by its governing header if it has one."""

    words: list[str]
    shapes: Array  # per token, from 0 to 7: its case, and whether a space precedes it


@dataclass(frozen=True)
class Scope:
    cue: range
    tokens: range


class SentenceTagger(ABC):
    """Tags one sentence at a time, so that no batch can change a result."""

    @abstractmethod
    def tag_sentence(self, sentence: Sentence) -> Array: ...

    def tag(self, layout: SegmentedBatch) -> Array:
        tags = np.zeros(len(layout.tokens), np.uint8)
        for number, (sentence, positions) in enumerate(_iterate_sentences(layout)):
            is_sentence_token = positions >= layout.bounds[number]
            tags[positions[is_sentence_token]] = self.tag_sentence(sentence)[is_sentence_token]
        return tags


def list_labelled_sentences(examples: Sequence[Example]) -> list[tuple[Sentence, Array]]:
    """The sentences in which every token has a label."""
    layout = segment_texts([example.text for example in examples])
    labels = get_token_labels(examples, layout.tokens)
    labelled = [
        (sentence, labels[positions] & NEGATION_ONLY - 1)
        for sentence, positions in _iterate_sentences(layout)
        if labels[positions].max() < UNLABELLED
    ]
    if not any((labels & CERTAINTY == ABSENT).any() for _, labels in labelled):
        raise MercuryError(
            "this method learns from sentences with their negation scopes marked, and there are"
            " none; on labelled mentions use bilstm or a per-mention method such as cascade"
        )
    return labelled


def require_cues(labelled: Sequence[tuple[Sentence, Array]]) -> None:
    if not any(find_scopes(labels) for _, labels in labelled):
        raise MercuryError("this method learns from cues, and none is marked; mark them or use crf")


def find_scopes(labels: Array) -> list[Scope]:
    """One for each negation cue."""
    scopes = []
    negated = labels & CERTAINTY == ABSENT
    for tokens in find_runs(negated) if negated.any() else ():
        inside = labels[tokens.start : tokens.stop]
        is_cue = inside & CUE > 0
        # "No family history": where a cue without flags exists, the others set only flags.
        unflagged = is_cue & (inside & (FAMILY | HISTORICAL) == 0)
        for cue in find_runs(unflagged if unflagged.any() else is_cue):
            scopes.append(Scope(tokens[cue.start : cue.stop], tokens))
    return scopes


def to_ioc_labels(labels: Array) -> Array:
    """Negation alone, as OUTSIDE, INSIDE or IN_CUE."""
    ioc = np.where(labels & CERTAINTY == ABSENT, INSIDE, OUTSIDE)
    for scope in find_scopes(labels):
        ioc[scope.cue] = IN_CUE
    return ioc


def find_runs(flags: Array) -> list[range]:
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(map(range, edges[::2], edges[1::2], strict=False))


def _iterate_sentences(layout: SegmentedBatch) -> Iterator[tuple[Sentence, Array]]:
    tokens = layout.tokens
    token_indexes, bounds = layout.sequences
    shapes = tokens.case.astype(np.int64) * 2 + tokens.spaced
    for start, stop in pairwise(bounds.tolist()):
        positions = token_indexes[start:stop]
        yield (
            Sentence(
                [tokens.words[position] for position in positions.tolist()], shapes[positions]
            ),
            positions,
        )
