"""The plainest statements of a verdict, which a rule finds more reliably than the reader."""

import re
from collections.abc import Iterator

import numpy as np

from mercury.schema.concept_flags import CONCEPT_FLAGS
from mercury.text.reader.spans import Span
from mercury.text.segmentation.headers import HISTORY, IMPRESSION
from mercury.text.tagged_batch import TaggedBatch
from mercury.text.tags import MEANING
from mercury.text.word_lists import load_word_lists

# What may stand between the start of a statement and its verdict.
_OPENING = re.compile(
    r"(?:[-*•.)\d]+ )*(?:(?:this|the) (?:(?P<subject>\w+) )?(?:is|was) (?:an? )?)?"
    r"(?:(?!other)\w+ly )?(?:within )?"
)
_WITHIN = re.compile(r"(?P<subject>\w+) (?:is|was|are|were) within (?:the (?:range|limits) of )?$")
_VERB = frozenset(["is", "are", "was", "were"])


def iter_plain_verdicts(batch: TaggedBatch) -> Iterator[Span]:
    """Finds "Normal awake EEG", "This record is abnormal", and a bare "Normal" as an impression."""
    layout, words, study_words = batch.layout, batch.tokens.words, load_word_lists()["study"]
    is_verdict_word = batch.tokens.match_words(["normal", "abnormal"]) & (batch.tags & MEANING == 0)
    for token in np.flatnonzero(is_verdict_word).tolist():
        sentence = layout.sentence_index[token]
        start, section = layout.label_end[sentence], layout.section[sentence]
        before = "".join(f"{word} " for word in words[start:token])
        opening = (
            _OPENING.fullmatch(before) or (section == IMPRESSION and _WITHIN.search(before)) or None
        )
        if opening is None or token < start or section == HISTORY:
            continue
        rest = [word for word in words[token + 1 : layout.bounds[sentence + 1]] if word.isalpha()]
        if opening["subject"]:
            is_verdict = opening["subject"] in study_words
        elif section == IMPRESSION and start == layout.bounds[sentence] + 2 and not rest:
            is_verdict = words[start - 2] in load_word_lists()["impression label"]
        else:
            is_verdict = section == IMPRESSION and not study_words.isdisjoint(rest)
            is_verdict &= _VERB.isdisjoint(rest) and not {"background", "activity"} & {*rest[:2]}
        if is_verdict:
            concept = CONCEPT_FLAGS[f"{words[token]} verdict"][0]
            yield Span(token, token + 1, concept, confidence=1.0)
