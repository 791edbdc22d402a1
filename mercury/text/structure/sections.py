"""Sections for the sentences that no header places, judged from what they speak of."""

import numpy as np

from mercury.arrays import Array
from mercury.text.lexicon.concepts import ACTIVITY, VERDICT
from mercury.text.segmentation import headers
from mercury.text.tagged_batch import TaggedBatch
from mercury.text.tags import MEANING, POSSIBLE
from mercury.text.word_lists import load_word_lists


def infer_sections(batch: TaggedBatch, firsts: Array, concepts: Array, tags: Array) -> None:
    """In an EEG report without a description header, find the description and what follows it.

    The arrays give the first token, concept and tag of each mention in current text.
    """
    layout, tokens, word_lists = batch.layout, batch.tokens, load_word_lists()
    text_index = tokens.text_index[layout.bounds[:-1]]

    def flag_sentences(selected_tokens: Array) -> Array:
        flags = np.zeros(len(layout.section), bool)
        flags[layout.sentence_index[selected_tokens]] = True
        return flags

    stated = batch.tags & MEANING < POSSIBLE
    activity = (batch.lexicon.types[concepts] == ACTIVITY) & (tags < POSSIBLE)
    has_finding = flag_sentences(firsts[activity])
    technical = flag_sentences(tokens.match_words(word_lists["technical"]) & stated)
    introduces = flag_sentences(tokens.match_words(word_lists["introducing"]))
    concludes = flag_sentences(firsts[batch.lexicon.types[concepts] == VERDICT])
    opens_line = tokens.line_breaks[layout.bounds[:-1]] > 0
    unheaded = layout.section == headers.OTHER

    # Under a history header it takes more: findings run on only if no header announces them.
    announced = np.zeros(len(tokens.texts), bool)
    announced[text_index[(layout.section == headers.DESCRIPTION) & layout.title]] = True
    rhythm = batch.lexicon.get_flag_mask("posterior rhythm")[concepts] & activity
    labelled = firsts < layout.label_end[layout.sentence_index[firsts]]
    unmistakable = flag_sentences(firsts[rhythm | (activity & labelled)])
    unmistakable |= has_finding & technical & (opens_line | ~introduces)
    describes = np.where(
        unheaded,
        (has_finding | technical) & ~introduces | has_finding & technical,
        unmistakable & ~announced[text_index],
    )

    is_eeg = np.zeros(len(tokens.texts), bool)
    is_eeg[text_index[has_finding | concludes]] = True
    walked = (is_eeg[text_index] & (layout.section <= headers.INTRODUCTION)).nonzero()[0]
    columns = (text_index, layout.section, describes, has_finding, introduces, concludes)
    previous = (-1, -1, -1)
    for sentence, text, section, describing, finding, introducing, concluding in zip(
        walked.tolist(), *(column[walked].tolist() for column in columns), strict=True
    ):
        if (sentence - 1, text, section) != previous:
            opens_report = layout.bounds[sentence] == tokens.bounds[text]
            current = headers.HISTORY if opens_report and section == headers.OTHER else section
            described = False
        previous = (sentence, text, section)
        if concluding and (described or not introducing):
            current = headers.IMPRESSION
        elif current == headers.IMPRESSION and described and not finding:
            current = headers.CORRELATION
        elif describing and not described:
            current, described = headers.DESCRIPTION, finding
        elif introducing and not described and section == headers.OTHER:
            current = headers.HISTORY
        layout.section[sentence] = current
