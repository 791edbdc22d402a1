"""A linear-chain CRF by CRFsuite, kept as an array of bytes."""

import tempfile
import threading
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pycrfsuite

from mercury.arrays import Array

Features = list[list[str]]  # per token
_ITERATIONS = 60


def train_crf(sequences: Iterable[tuple[Features, Iterable[int]]], iterations: int | None) -> Array:
    options = {"c1": 0.05, "c2": 0.1, "max_iterations": iterations or _ITERATIONS}
    trainer = pycrfsuite.Trainer("lbfgs", options, verbose=False)
    for features, labels in sequences:
        trainer.append(features, [str(label) for label in labels])
    with tempfile.TemporaryDirectory() as directory:
        trainer.train(str(Path(directory, "crf")))
        return np.fromfile(Path(directory, "crf"), np.uint8)


class Crf:
    def __init__(self, model: Array) -> None:
        self._model = model.tobytes()  # CRFsuite reads these in place and keeps no reference
        self._tagger = pycrfsuite.Tagger()
        self._tagger.open_inmemory(self._model)
        self._lock = threading.Lock()  # the tagger is stateful between calls

    def predict_labels(self, features: Features) -> Array:
        with self._lock:
            return np.array(self._tagger.tag(features), np.intp)


def extract_window_features(words: Sequence[str]) -> Features:
    """Each word, its ending, its neighbours up to two away, and its two bigrams."""
    padded = ["<s>", "<s>", *words, "</s>", "</s>"]
    return [
        [
            *("bias", f"0={word}", f"end={word[-3:]}"),
            *(f"-2={far_left}", f"-1={left}", f"+1={right}", f"+2={far_right}"),
            *(f"-1,0={left} {word}", f"0,+1={word} {right}"),
        ]
        for far_left, left, word, right, far_right in zip(
            *(padded[shift:] for shift in range(5)), strict=False
        )
    ]
