"""The shipped tagger: a Bi-LSTM that finds cues and scopes jointly, run by onnxruntime."""

import base64
import json

import numpy as np

from mercury.arrays import Array, expand_ranges
from mercury.text.onnx_session import create_session
from mercury.text.segmentation.layout import SegmentedBatch
from mercury.text.tags import CERTAINTY, CUE, FAMILY, HISTORICAL
from mercury.text.word_features import compute_word_features, index_words

# The network scores each token's four certainties, then one logit for each of these flags.
FLAGS = (FAMILY, HISTORICAL, CUE)
_TOKENS_PER_BATCH = 2048  # keeps a batch's activations in the CPU cache


class BiLstmTagger:
    def __init__(self, model: bytes) -> None:
        self._session = create_session(model)
        metadata = self._session.get_modelmeta().custom_metadata_map
        words = json.loads(metadata["words"])
        self._rows = index_words(words)
        self._gate = np.frombuffer(base64.b64decode(metadata["gate"]), "<f4")

    def tag(self, layout: SegmentedBatch, gated: bool = True) -> Array:
        """`gated` skips the sentences in which no word looks like a cue."""
        tokens = layout.tokens
        if not len(tokens):
            return np.zeros(0, np.uint8)
        features = compute_word_features(list(tokens.vocabulary), self._rows, layout.questions)
        token_indexes, bounds = layout.sequences
        words, starts, lengths = tokens.word[token_indexes], bounds[:-1], bounds[1:] - bounds[:-1]
        if len(starts) == 1 and layout.questions:
            return _end_scopes_at_brackets(
                layout, self._run_network(features, words[:, None], lengths)[:, 0]
            )
        tags = np.zeros(len(token_indexes), np.uint8)
        selected = np.arange(len(starts))
        if gated and not layout.questions:
            is_cue_like = self._gate[features].sum(axis=1) > 0
            selected = np.logical_or.reduceat(is_cue_like[words], starts).nonzero()[0]
        first_duplicate = _find_first_duplicates(words, starts[selected], lengths[selected])
        pending = selected[first_duplicate == np.arange(len(selected))]
        pending = pending[np.argsort(-lengths[pending], kind="stable")]
        while len(pending):
            max_length = lengths[pending[0]]
            batch, pending = np.split(pending, [max(_TOKENS_PER_BATCH // max_length, 16)])
            steps = np.arange(max_length)[:, None]
            positions = starts[batch] + np.minimum(steps, lengths[batch] - 1)
            used = np.zeros(len(features), bool)
            used[words[positions]] = True
            batch_tags = self._run_network(
                features[used], (used.cumsum() - 1)[words[positions]], lengths[batch]
            )
            tags[positions[steps < lengths[batch]]] = batch_tags[steps < lengths[batch]]
        copies, sources = (
            expand_ranges(starts[s], lengths[selected])
            for s in (selected, selected[first_duplicate])
        )
        tags[copies] = tags[sources]
        leads = expand_ranges(starts, layout.lead_end - layout.lead_start)
        return _end_scopes_at_brackets(layout, np.delete(tags, leads))

    def _run_network(self, features: Array, sequences: Array, lengths: Array) -> Array:
        inputs = {"features": features, "sequences": sequences, "lengths": lengths.astype(np.int32)}
        return _decode_scores(self._session.run(None, inputs)[0])


def _find_first_duplicates(words: Array, starts: Array, lengths: Array) -> Array:
    """Return each sentence's first duplicate, so that repeated sentences are tagged once."""
    packed = words.astype(np.uint32).tobytes()
    first_index_by_words: dict[bytes, int] = {}
    spans = zip((4 * starts).tolist(), (4 * (starts + lengths)).tolist(), strict=True)
    return np.array(
        [first_index_by_words.setdefault(packed[a:b], n) for n, (a, b) in enumerate(spans)], np.intp
    )


def _end_scopes_at_brackets(layout: SegmentedBatch, tags: Array) -> Array:
    """Clear the certainty after a closing bracket if the cue and its scope are inside it."""
    words = layout.tokens.words
    if ")" not in layout.tokens.vocabulary:
        return tags
    is_nonpresent = tags & CERTAINTY > 0
    closing = layout.tokens.match_words(")") & layout.tokens.shift_values(is_nonpresent, -1)
    for close in closing.nonzero()[0].tolist():
        sentence = layout.sentence_index[close]
        start, end = layout.bounds[sentence : sentence + 2].tolist()
        opening = next((t for t in range(close, start - 1, -1) if words[t] == "("), start)
        cues = (tags[start:end] & CUE > 0) & is_nonpresent[start:end]
        all_cues_inside = cues[opening - start : close - start].sum() == cues.sum() > 0
        has_outer_scope = layout.lead_end[sentence] or is_nonpresent[start:opening].any()
        has_inner_scope = (is_nonpresent[start:end] & ~cues)[
            opening - start + 1 : close - start
        ].any()
        if all_cues_inside and has_inner_scope and not has_outer_scope and words[opening] == "(":
            tags[close:end] &= ~np.uint8(CERTAINTY)
    return tags


def _decode_scores(scores: Array) -> Array:
    tags: Array = scores[..., :4].argmax(axis=-1).astype(np.uint8)
    for output, flag in enumerate(FLAGS, 4):
        tags |= (scores[..., output] > 0) * np.uint8(flag)
    tags[tags == CUE] = 0  # a cue with no assertion or flag
    return tags
