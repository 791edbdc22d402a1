"""Labelled reports as the arrays that the network trains on."""

from collections.abc import Sequence

import numpy as np

from mercury.arrays import Array, expand_ranges
from mercury.negation.methods import SHIPPED, load_tagger, read_model
from mercury.text.extraction.concept_matches import find_concepts
from mercury.text.lexicon.concepts import TYPES, load_builtin_lexicon
from mercury.text.mentions import Mentions
from mercury.text.reader.features import (
    compute_token_features,
    list_link_candidates,
    select_link_targets,
)
from mercury.text.reader.labels import BEGIN, INSIDE, PROVENANCES, Labels, classify_concepts
from mercury.text.segmentation.layout import segment_texts
from mercury.text.structure.forms import find_form_marks
from mercury.text.tagged_batch import TaggedBatch
from mercury.text.word_features import get_word_shape
from training.reader.batches import IGNORED
from training.report_markup import LABELS, LabelledReport, Span

_MAX_FLAGS = 6  # per span


def _list_labels(*kinds: str) -> list[str]:
    return [label for kind in kinds for label, row in LABELS.items() if row["kind"] == kind]


def _list_targets(kind: str) -> tuple[str, ...]:
    return tuple(LABELS[label]["target"] for label in _list_labels(kind))


MODEL_LABELS = Labels(
    *map(_list_targets, ["finding", "status", "attribute", "subtype", "quantity", "measure"])
)
_KINDS = {label: index for index, label in enumerate(_list_labels("finding"), 1)}
_QUANTITIES = {label: i for i, label in enumerate(_list_labels("quantity", "measure"), 1)}
_FLAGS = {label: i for i, label in enumerate(_list_labels("status", "attribute", "subtype"))}


def encode_reports(reports: Sequence[LabelledReport], shapes: dict[str, int]) -> dict[str, Array]:
    """Token arrays end to end, and the link candidates. `shapes` gains each new word shape."""
    layout = segment_texts([report.text for report in reports])
    batch = TaggedBatch(
        layout, load_tagger(read_model(SHIPPED)).tag(layout), load_builtin_lexicon()
    )
    tokens, matches = batch.tokens, find_concepts(batch)
    # Columns: provenance, boundary, kind, quantity, then the indexes of the span's flags.
    targets = np.full((len(tokens), 4 + _MAX_FLAGS), IGNORED, np.uint8)
    targets[:, :2] = 0
    _ignore_unlabelled_matches(batch, matches, reports, targets)
    spans: list[tuple[range, Span]] = []
    for text_index, report in enumerate(reports):
        for start, end, name in report.provenance:
            covered = tokens.find_overlapping(text_index, start, end)
            targets[covered, 0] = PROVENANCES.index(name)
            if name == "prior":  # its findings are unlabelled, and are still read as history
                targets[covered, 1] = IGNORED
        for span in report.spans:
            covered = tokens.find_overlapping(text_index, span.start, span.end)
            if covered and not (spans and spans[-1][0].stop > covered.start):
                spans.append((covered, span))
                _set_span_targets(targets[covered.start : covered.stop], span)
    shape_ids = [shapes.setdefault(get_word_shape(w), len(shapes)) for w in tokens.vocabulary]
    return {
        "lengths": np.diff(tokens.bounds),
        "shapes": np.array(shape_ids, np.uint16)[tokens.word],
        "features": compute_token_features(batch, matches, find_form_marks(tokens), MODEL_LABELS),
        "targets": targets,
        **_encode_links(batch, matches, spans),
    }


def _ignore_unlabelled_matches(
    batch: TaggedBatch, matches: Mentions, reports: Sequence[LabelledReport], targets: Array
) -> None:
    """Only antiseizure drugs must be labelled; in a note with no labels, no term is."""
    is_optional = batch.lexicon.is_drug & (
        classify_concepts(MODEL_LABELS, batch.lexicon) < len(TYPES)
    )
    is_unlabelled = np.array([not report.report_id for report in reports])
    in_note = is_unlabelled[batch.tokens.text_index[matches.first]]
    optional = matches[is_optional[matches.concept] | in_note]
    targets[expand_ranges(optional.first, optional.stop - optional.first), 1] = IGNORED


def _set_span_targets(targets: Array, span: Span) -> None:
    targets[:, 1], targets[0, 1] = INSIDE, BEGIN
    targets[:, 2] = _KINDS.get(span.code, 0)
    targets[:, 3] = next((_QUANTITIES[label] for label in span.labels if label in _QUANTITIES), 0)
    flags = [_FLAGS[label] for label in span.labels if label in _FLAGS][:_MAX_FLAGS]
    targets[:, 4 : 4 + len(flags)] = flags


def _encode_links(
    batch: TaggedBatch, matches: Mentions, spans: list[tuple[range, Span]]
) -> dict[str, Array]:
    ranges = np.array([(each.start, each.stop) for each, _ in spans], np.intp).reshape(-1, 2)
    others = matches[select_link_targets(batch, matches, MODEL_LABELS, ranges)]
    findings = sorted(
        [(covered.start, covered.stop, id(span)) for covered, span in spans if span.name]
        + [(first, stop, 0) for first, stop in zip(others.first, others.stop, strict=True)]
    )
    finding_ranges = np.array(findings, np.intp).reshape(-1, 3)[:, :2]
    modifiers = [index for index, (_, span) in enumerate(spans) if span.owners]
    modifier, finding, features = list_link_candidates(batch, ranges[modifiers], finding_ranges)
    owner_ids = [{id(owner) for owner in spans[index][1].owners} for index in modifiers]
    is_linked = [findings[f][2] in owner_ids[m] for m, f in zip(modifier, finding, strict=True)]
    ends = np.column_stack([ranges[modifiers][modifier], finding_ranges[finding]]) - [0, 1, 0, 1]
    text_index = batch.tokens.text_index[ends[:, 0]]
    ends -= batch.tokens.bounds[text_index][:, None]
    return {
        "link_counts": np.bincount(text_index, minlength=len(batch.tokens.texts)),
        # Columns: the first and last token of the modifier and of the finding, features, target.
        "links": np.column_stack([ends, features, is_linked]).astype(np.int16),
    }
