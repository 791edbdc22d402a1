"""Clauses: the parts of a sentence; the free words of one criterion must share a clause."""

import numpy as np

from mercury.arrays import Array
from mercury.text.segmentation.layout import SegmentedBatch

_CONTRASTS = "; but however although though whereas while whilst except yet".split()


def find_clauses(layout: SegmentedBatch) -> Array:
    """The token bounds of all clauses."""
    tokens = layout.tokens
    begins = np.append(
        tokens.match_words(_CONTRASTS)
        & ~tokens.shift_values(tokens.match_words(["not", "as"]), -1),
        True,
    )
    begins[layout.bounds] = True
    if not layout.questions:
        begins[_find_side_changes(layout)] = True
    return np.flatnonzero(begins)


def _find_side_changes(layout: SegmentedBatch) -> list[int]:
    """The connective in "left effusion and right scarring": each side has its own finding."""
    tokens = layout.tokens
    left = tokens.match_words(["left"])
    sides = (left | tokens.match_words(["right"])).nonzero()[0]
    before, after = sides[:-1], sides[1:]
    changes_side = (left[before] != left[after]) & (
        layout.sentence_index[before] == layout.sentence_index[after]
    )
    boundaries = []
    for first, second in zip(
        before[changes_side].tolist(), after[changes_side].tolist(), strict=True
    ):
        between = tokens.words[first + 1 : second]
        connectives = [i for i, word in enumerate(between) if word in ("and", ",", "with")]
        if connectives and any(_is_finding_word(word) for word in between):
            boundaries.append(first + 1 + connectives[-1])
    return boundaries


_LOCATION_WORDS = frozenset(
    "and or with the in on at over both also to than sided side upper lower middle mid anterior "
    "posterior lobe lobes region regions area areas hemisphere hemispheric base basilar quadrant "
    "hz hertz independent independently less often more then".split()
)


def _is_finding_word(word: str) -> bool:
    """False for the words of "left temporal and right frontal spikes" that only give a location."""
    return word.isalpha() and word not in _LOCATION_WORDS and not word.endswith(("al", "ly", "o"))
