"""The embedding rows of a word: its own, and those of its hashed spelling."""

from collections.abc import Mapping, Sequence

import numpy as np

from mercury.arrays import Array

# Rows of the embedding table: nothing, "this is a question", hashed spellings, then known words.
NOTHING, IN_QUESTION, FIRST_SPELLING = 0, 1, 2
SPELLINGS = 8191
FIRST_WORD = FIRST_SPELLING + SPELLINGS
_HEAD, _TAIL = 11, 4  # characters of a word that are looked at
_DIGITS = str.maketrans("123456789", "000000000")


def get_word_shape(word: str) -> str:
    """Numbers matter by their shape alone; a year is the one that carries a cue."""
    if word.isalpha():
        return word
    return "1900" if len(word) == 4 and "1900" <= word < "2100" else word.translate(_DIGITS)


def index_words(words: Sequence[str]) -> dict[str, int]:
    return {word: row for row, word in enumerate(words, FIRST_WORD)}


def compute_word_features(words: Sequence[str], rows: Mapping[str, int], question: bool) -> Array:
    """Per word, the table rows whose sum is its vector. The word's own row comes first."""
    shapes = [get_word_shape(word) for word in words]
    head = _encode_characters([f"<{shape}>" for shape in shapes], _HEAD)
    tail = _encode_characters([shape[::-1] for shape in shapes], _TAIL)
    trigrams = (head[:, :-2] * 961_748_941 + head[:, 1:-1] * 15_485_863 + head[:, 2:]) * (
        head[:, 2:] > 0
    )
    suffixes = np.cumsum(tail * [32_452_843, 49_979_687, 67_867_967, 86_028_121], axis=1)[:, 1:]
    hashed = np.concatenate([trigrams, suffixes], axis=1)
    features = np.empty((len(words), hashed.shape[1] + 2), np.int64)
    features[:, 0] = [rows.get(shape, NOTHING) for shape in shapes]
    features[:, 1] = IN_QUESTION if question else NOTHING
    features[:, 2:] = np.where(hashed > 0, hashed % SPELLINGS + FIRST_SPELLING, NOTHING)
    return features


def _encode_characters(words: Sequence[str], width: int) -> Array:
    return np.array(words, f"U{width}").view(np.uint32).reshape(-1, width).astype(np.int64)
