"""Data augmentation, so that the network learns cue wording and not particular findings."""

import random
import re
import textwrap
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mercury.negation.research.examples import NEGATION_ONLY, Example, get_token_labels
from mercury.text.lexicon import concepts as types
from mercury.text.lexicon.concepts import Lexicon
from mercury.text.segmentation.layout import segment_texts
from mercury.text.tagged_batch import TaggedBatch
from mercury.text.tags import CUE, FAMILY, HISTORICAL, PRESENT

_NEUTRAL_PREFIXES = (
    *("IMPRESSION: ", "FINDINGS: ", "Background: ", "CLINICAL HISTORY: ", "History: ", "Other: "),
    *("DESCRIPTION OF THE RECORD: ", "CLINICAL CORRELATION: ", "Comment: ", "INDICATION: "),
    *("REASON FOR STUDY: ", "HISTORY OF PRESENT ILLNESS: ", "Summary: ", "- ", "- ", "1. ", "2) "),
)
_GOVERNING_HEADERS = {
    FAMILY: (
        "FAMILY HISTORY",
        "Family history",
        "FHx",
        "FH",
        "Family hx",
        "Family medical history",
    ),
    HISTORICAL: ("PAST MEDICAL HISTORY", "PMH", "Past history", "PMHx", "Past surgical history"),
}
_MODIFIERS = {
    types.ACTIVITY: "left temporal;right frontal;focal;generalized;diffuse;bilateral;rhythmic;"
    "right-sided;left hemispheric;occipital;independent;3 Hz;high amplitude;L temporal",
    types.EVENT: "recurrent;nocturnal;brief;typical;clinical",
    types.PROBLEM: "severe;mild;acute;chronic;right;left;significant",
}
_LIST_SEPARATOR = re.compile(r", |,? (?:or|nor) ")
_LONG_WORD = re.compile(r"[A-Za-z]{6,}")

FindingSpan = tuple[int, int, int]  # (start, end, concept type)


def _splice_text(example: Example, start: int, end: int, text: str, label: int) -> Example:
    return replace(
        example,
        text=example.text[:start] + text + example.text[end:],
        labels=example.labels[:start] + bytes([label]) * len(text) + example.labels[end:],
    )


class Augmenter:
    def __init__(self, examples: Sequence[Example], lexicon: Lexicon) -> None:
        self._examples = examples
        self._rng = random.Random()
        self._concepts: dict[int, list[list[str]]] = {}
        for concept in lexicon.concepts:
            if terms := [term for term in concept.terms if "(" not in term]:
                self._concepts.setdefault(concept.type, []).append(terms)
        self._spans = _find_replaceable_spans(examples, lexicon)

    def generate_epoch(self, seed: int) -> list[Example]:
        """One variant of every example."""
        self._rng.seed(seed)
        variants = [
            self._perturb_findings(*pair) for pair in zip(self._examples, self._spans, strict=True)
        ]
        reports = [variant for variant in variants if not variant.question]
        return [v if v.question else self._add_context(v, reports) for v in variants]

    def _sample_bernoulli(self, probability: float) -> bool:
        return self._rng.random() < probability

    def _sample_finding(self, concept_type: int) -> str:
        if concept_type == types.EVENT and self._sample_bernoulli(0.4):
            concept_type = types.PROBLEM
        term = self._rng.choice(self._rng.choice(self._concepts[concept_type]))
        if concept_type in _MODIFIERS and self._sample_bernoulli(0.2):
            term = f"{self._rng.choice(_MODIFIERS[concept_type].split(';'))} {term}"
        return term + "s" * (
            concept_type <= types.EVENT and term[-1] != "s" and self._sample_bernoulli(0.4)
        )

    def _perturb_findings(self, example: Example, spans: list[FindingSpan]) -> Example:
        should_swap = self._sample_bernoulli(0.6)
        for start, end, concept_type in reversed(spans):
            label = example.labels[start]
            separator = _LIST_SEPARATOR.match(example.text, end)
            continues_list = separator and example.labels[separator.end() :][:1] == bytes([label])
            if should_swap and self._sample_bernoulli(0.6):
                example = _splice_text(
                    example, start, end, self._sample_finding(concept_type), label
                )
            if (
                self._sample_bernoulli(0.25 if continues_list else 0.03)
                and example.text[start - 1 : start] in " "
            ):
                items = [self._sample_finding(concept_type) for _ in range(self._rng.randint(1, 4))]
                connective = ", " if continues_list else " or " if label else " and "
                example = _splice_text(example, start, start, ", ".join(items) + connective, label)
        if self._sample_bernoulli(0.1) and (words := list(_LONG_WORD.finditer(example.text))):
            example = self._insert_typo(example, self._rng.choice(words))
        if example.text.endswith(".") and self._sample_bernoulli(0.2):
            example = _splice_text(example, len(example.text) - 1, len(example.text), "", PRESENT)
        return example

    def _insert_typo(self, example: Example, word: re.Match[str]) -> Example:
        position = self._rng.randrange(word.start() + 1, word.end() - 1)
        pair = example.text[position : position + 2]
        typo = self._rng.choice([pair[::-1], pair[0], pair[0] + pair])
        return _splice_text(example, position, position + 2, typo, example.labels[position])

    def _add_context(self, example: Example, others: list[Example]) -> Example:
        """Randomly prepend a header, append another sentence, or hard-wrap the lines."""
        if "\n" in example.text or max(example.labels, default=0) >= NEGATION_ONLY:
            return example
        draw, has_no_header = self._rng.random(), ":" not in example.text[:45]
        if draw < 0.15 and has_no_header:
            example = _splice_text(example, 0, 0, self._rng.choice(_NEUTRAL_PREFIXES), PRESENT)
        elif draw < 0.19 and has_no_header and len(example.text) < 110:
            example = self._add_governing_header(example)
        elif draw < 0.29 and "\n" not in (other := self._rng.choice(others)).text:
            content_length = len(example.text.rstrip("."))
            connective = self._rng.choice(["; ", "; ", ".; "])
            example = _splice_text(example, content_length, len(example.text), connective, PRESENT)
            example = replace(
                example, text=example.text + other.text, labels=example.labels + other.labels
            )
        if self._sample_bernoulli(0.05):
            wrapped = "\n".join(textwrap.wrap(example.text, self._rng.randint(40, 80)))
            wrapped = self._rng.choice([wrapped, wrapped.upper(), wrapped.lower()])
            if len(wrapped) == len(example.text):
                example = replace(example, text=wrapped)
        return example

    def _add_governing_header(self, example: Example) -> Example:
        flag = self._rng.choice([FAMILY, FAMILY, HISTORICAL])
        example = replace(example, labels=bytes(label | flag for label in example.labels))
        example = _splice_text(example, 0, 0, self._rng.choice([": ", ":\n", "\n", ":\n- "]), flag)
        return _splice_text(example, 0, 0, self._rng.choice(_GOVERNING_HEADERS[flag]), flag | CUE)


def _find_replaceable_spans(
    examples: Sequence[Example], lexicon: Lexicon
) -> list[list[FindingSpan]]:
    """The findings that can be swapped: those with one label throughout and no cue inside."""
    layout = segment_texts([example.text for example in examples])
    tokens = layout.tokens
    batch = TaggedBatch(layout, get_token_labels(examples, tokens), lexicon)
    matches = lexicon.matcher.find(tokens, batch.clause_bounds, batch.clause_index)
    kinds = lexicon.types[matches.concept]
    spans: list[list[FindingSpan]] = [[] for _ in examples]
    for row in np.flatnonzero(kinds <= types.TREATMENT):
        first, stop = matches.first[row], matches.stop[row]
        labels = set(batch.tags[first:stop].tolist())
        if len(labels) == 1 and not labels.pop() & CUE:
            span = int(tokens.start[first]), int(tokens.end[stop - 1]), int(kinds[row])
            spans[tokens.text_index[first]].append(span)
    return spans
