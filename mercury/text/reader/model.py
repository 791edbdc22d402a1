"""Runs the reader's two ONNX models: one scores tokens, the other modifier links."""

import json
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import msgspec
import numpy as np

from mercury.arrays import Array
from mercury.text.onnx_session import create_session
from mercury.text.reader.labels import Labels
from mercury.text.segmentation.layout import SegmentedBatch
from mercury.text.word_features import compute_word_features, index_words

_MAX_SEQUENCE_LENGTH = 2000  # tokens; a longer text is read in parts, cut between sentences
_TOKENS_PER_RUN = 6000


@dataclass
class TokenScores:
    scores: Array  # [token, column]; see Labels.heads
    link_vectors: Array  # [token, role, width]; role 0 is as a modifier, role 1 as a finding


class ReaderModel:
    def __init__(self, reader: bytes, linker: bytes) -> None:
        self._reader, self._linker = create_session(reader), create_session(linker)
        settings = self._reader.get_modelmeta().custom_metadata_map
        self.labels = msgspec.json.decode(settings["labels"], type=Labels)
        self._word_rows = index_words(json.loads(settings["words"]))
        self._link_width: int = self._linker.get_inputs()[0].shape[1]

    def score_tokens(self, layout: SegmentedBatch, token_features: Array) -> TokenScores:
        """A text's scores do not depend on the other texts of the batch."""
        tokens = layout.tokens
        word_features = compute_word_features(list(tokens.vocabulary), self._word_rows, False)
        packed = token_features.view(f"V{token_features.shape[1]}")[:, 0]
        _, firsts, feature_rows = np.unique(packed, return_index=True, return_inverse=True)
        result = TokenScores(
            np.empty((len(tokens), self.labels.heads["flags"].stop), np.float32),
            np.empty((len(tokens), 2, self._link_width), np.float32),
        )
        bounds = _split_sequences(layout)
        starts, lengths = bounds[:-1], np.diff(bounds)
        remaining = np.argsort(-lengths, kind="stable")
        while len(remaining):
            longest = lengths[remaining[0]]
            run, remaining = np.split(remaining, [_TOKENS_PER_RUN // longest])
            steps = np.arange(longest)[:, None]
            positions = starts[run] + np.minimum(steps, lengths[run] - 1)
            words, word_rows = np.unique(tokens.word[positions], return_inverse=True)
            features, run_feature_rows = np.unique(feature_rows[positions], return_inverse=True)
            inputs = {
                "word_features": word_features[words],
                "token_features": token_features[firsts[features]].astype(np.int64),
                "word_rows": word_rows,
                "feature_rows": run_feature_rows,
                "lengths": lengths[run].astype(np.int32),
            }
            scores, link_vectors = self._reader.run(None, inputs)
            is_token = steps < lengths[run]
            result.scores[positions[is_token]] = scores[is_token]
            result.link_vectors[positions[is_token]] = link_vectors[is_token].reshape(
                -1, 2, self._link_width
            )
        return result

    def score_links(self, vectors: Array, features: Array) -> Array:
        """A logit per pair, from the sum of the link vectors at the ends of its two spans."""
        scores: Array = self._linker.run(None, {"vectors": vectors, "features": features})[0]
        return scores[:, 0]


def _split_sequences(layout: SegmentedBatch) -> Array:
    """Token bounds of the non-empty sequences that the network reads."""
    text_bounds, cuts = layout.tokens.bounds, []
    for text in np.flatnonzero(np.diff(text_bounds) > _MAX_SEQUENCE_LENGTH):
        start, stop = text_bounds[text : text + 2]
        while stop - start > _MAX_SEQUENCE_LENGTH:
            start = layout.bounds[layout.sentence_index[start + _MAX_SEQUENCE_LENGTH]]
            cuts.append(start)
    return np.union1d(text_bounds, np.array(cuts, np.int64))


@cache
def load_reader() -> ReaderModel:
    directory = files(__package__).joinpath("data")
    return ReaderModel(
        *(directory.joinpath(f"{n}.onnx").read_bytes() for n in ("reader", "linker"))
    )
