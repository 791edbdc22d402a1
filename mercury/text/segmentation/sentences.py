"""Where sentences begin, judged from full stops, line breaks and list markers."""

import numpy as np

from mercury.arrays import Array, compute_owners, shift_array
from mercury.text.segmentation.tokens import CAPITALISED, LOWER, Tokens

_NEVER_FINAL = "dr mr mrs ms prof st vs approx cf e.g. i.e. incl esp rt lt bilat fig".split()
_ABBREVIATIONS = (
    "temp ant post occ occip par gen hx dx sz pt yr yrs mo mos wk wks min mins sec hr hrs "
    "mg mcg ca max freq abn neg pos etc eval poss prob assoc hemi inc"
).split()
_CONNECTIVES = (
    ", / & and or nor of the a an no not any other with without for to in on at by is are was "
    "were than from as over neither either w/ w/o"
).split()
_BULLETS = ["-", "*", "•", "·", "▪", "◦", "●", "–", "--", "\uf0b7", "\uf0a7"]
_MIN_WRAP_WIDTH = 30
_MAX_LABEL_LENGTH = 8  # tokens


def flag_mixed_case(tokens: Tokens) -> Array:
    """Per token: does its text use capitals and small letters, so that case is evidence?"""
    texts = len(tokens.texts)
    lower = np.bincount(tokens.text_index[tokens.case == LOWER], minlength=texts)
    capital = np.bincount(tokens.text_index[tokens.case >= CAPITALISED], minlength=texts)
    mixed: Array = ((lower * 10 > capital) & (capital > 0))[tokens.text_index]
    return mixed


def find_sentences(tokens: Tokens, line_start: Array, mixed: Array) -> tuple[Array, Array]:
    """Per token: whether a sentence begins there, and whether a list item does."""
    stop = tokens.match_words([".", "?", "!", "...", ".."])
    item, numbering_stop = _find_list_items(tokens, line_start, stop)
    begins = _find_starts_after_stops(tokens, stop & ~numbering_stop, mixed) | item
    begins |= line_start & ~_find_wrapped_lines(tokens, line_start, stop, mixed)
    begins[tokens.firsts] = True
    return begins, item


def _find_list_items(tokens: Tokens, line_start: Array, stop: Array) -> tuple[Array, Array]:
    small = tokens.is_number & (tokens.end - tokens.start < 3)
    closes = stop | tokens.match_words([")"])
    has_adjacent_closer = tokens.shift_values(closes & ~tokens.spaced, 1)
    opens_list = (
        tokens.shift_values(tokens.match_words(":"), -1)
        & tokens.match_words("1")
        & tokens.shift_values(tokens.line_breaks == 0, 2)
    )
    after_pause = (tokens.shift_values(stop, -1) | opens_list) & tokens.spaced
    numbered = small & has_adjacent_closer & (line_start | after_pause)
    lettered = tokens.match_words("abcdef") & has_adjacent_closer & line_start
    bullet = tokens.match_words(_BULLETS) & line_start
    bracketed = (
        tokens.match_words(["("]) & line_start & tokens.shift_values(small & has_adjacent_closer, 1)
    )
    return numbered | lettered | bullet | bracketed, tokens.shift_values(numbered | lettered, -1)


def _find_starts_after_stops(tokens: Tokens, stop: Array, mixed: Array) -> Array:
    capital_next = tokens.shift_values(tokens.case >= CAPITALISED, 1) & mixed
    lower_next = tokens.shift_values(tokens.case == LOWER, 1) & mixed
    short = tokens.end - tokens.start <= 4
    abbreviated = (
        tokens.shift_values(tokens.match_words(_NEVER_FINAL), -1)
        | (tokens.shift_values(tokens.match_words(_ABBREVIATIONS), -1) & ~capital_next)
        | (tokens.shift_values(short & (tokens.case > 0), -1) & lower_next)
        | tokens.shift_values(tokens.match_words(["and", "or", "nor"]), 1) & ~capital_next
    )
    # "?seizure" is a hedge, and "Seizures? No" a field with its answer.
    answered = tokens.shift_values(tokens.match_words(["no", "yes", "none"]), 1) & (
        tokens.shift_values(~tokens.is_word | (tokens.line_breaks > 0), 2)
        | (np.arange(len(tokens)) + 2 == tokens.bounds[1:][tokens.text_index])
    )
    opens_hedge = tokens.spaced | tokens.shift_values(~tokens.is_word, -1) | (tokens.start == 0)
    not_final = np.where(tokens.match_words(["?"]), opens_hedge | answered, abbreviated)
    dotted = (
        tokens.match_words(word for word in tokens.vocabulary if word[-1] == ".") & tokens.is_word
    )
    ends = (stop & ~not_final) | (dotted & capital_next & ~tokens.match_words(_NEVER_FINAL))
    closing = tokens.match_words([")", '"', "'", "]"]) & ~tokens.spaced
    ends |= tokens.shift_values(ends, -1) & closing
    decimal = tokens.shift_values(tokens.spaced, -1) & ~tokens.spaced & (tokens.case == 0)
    begins: Array = (
        tokens.shift_values(ends, -1) & ~closing & ~tokens.match_words(",;:.") & ~decimal
    )
    return begins


def _find_wrapped_lines(tokens: Tokens, line_start: Array, stop: Array, mixed: Array) -> Array:
    """Per token: it starts a line that continues the previous line."""
    wrapped = np.zeros(len(tokens), bool)
    first = line_start.nonzero()[0]
    if len(first) < 2:
        return wrapped
    bounds = np.append(first, len(tokens))
    last = bounds[1:] - 1
    length = tokens.end[last] - tokens.start[first]
    text = tokens.text_index[first]
    width = np.zeros(len(tokens.texts), np.intp)
    np.maximum.at(width, text, length)

    pauses = (stop | tokens.match_words(":,;")).nonzero()[0]
    pause = np.append(pauses, len(tokens) - 1)[pauses.searchsorted(first)]
    labelled = tokens.match_words(":")[pause] & (
        pause <= np.minimum(last, first + _MAX_LABEL_LENGTH)
    )
    labelled &= ~(mixed & (tokens.case == LOWER))[first] | shift_array(labelled, -1)

    # Tokens with no white space between them wrap as one word.
    chunk_bounds = np.append((tokens.spaced | line_start).nonzero()[0], len(tokens))
    chunk_last = chunk_bounds[1:][compute_owners(chunk_bounds)[first]] - 1
    next_word = tokens.end[chunk_last] - tokens.start[first]
    before = shift_array(length, -1)
    long_enough = before >= _MIN_WRAP_WIDTH
    full = long_enough & (before + next_word + 4 > width[text])
    single = (
        (tokens.line_breaks[first] == 1)
        & (tokens.start[first] > 0)
        & (text == shift_array(text, -1))
    )
    starts_in_lower_case = (
        single & long_enough & (mixed & (tokens.case == LOWER))[first] & ~labelled
    )
    text_wraps = np.bincount(text[starts_in_lower_case & full], minlength=len(width))[text] >= 2
    answer = tokens.shift_values(tokens.match_words(":"), -1) & tokens.match_words(["no", "not"])
    dangling = (tokens.match_words(_CONNECTIVES) & ~answer)[first - 1] & ~labelled
    by_width = full & (text_wraps | ~mixed[first]) & ~labelled
    wrapped[first] = starts_in_lower_case | (single & (dangling | by_width))
    return wrapped
