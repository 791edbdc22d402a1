"""Forms under which different spellings of a word meet."""

import re
import threading
from functools import lru_cache

import Stemmer

_BRITISH = re.compile(
    r"[ao]e(?=..)|(?<=...)[iy]s(?=e$|e[dsr]$|ing$|ation)|our(?=s?$|al|ed)|(?<=[tb])re(?=s?$)"
)
_AMERICAN = {"ae": "e", "oe": "e", "is": "iz", "ys": "yz", "our": "or", "re": "er"}
# Without their "s" these would be other, ordinary words.
_NOT_PLURAL = frozenset("sharps aids absences birds bets posts pres".split())
_stemmers = threading.local()  # a Stemmer must not be shared between threads


@lru_cache(maxsize=200_000)
def _to_american(word: str) -> str:
    word = word.removesuffix("'s")
    if len(word) < 6:
        return "and" if word == "&" else word
    return _BRITISH.sub(lambda match: _AMERICAN[match[0]], word)


@lru_cache(maxsize=200_000)
def fold(word: str) -> str:
    """The form that the lexicon matches: American and singular, but "slowing" is not "slow"."""
    word, plus, modifier = _to_american(word).partition("+")
    if len(word) > 3 and word not in _NOT_PLURAL:
        if word.endswith("ies"):
            word = word[:-3] + "y"
        elif word[-1] == "s" and word[-2] not in "sui":
            word = word[:-1]
        if len(word) > 4 and word.endswith(("che", "she", "xe", "sse", "use")):
            word = word[:-1]
    return word + plus + modifier


@lru_cache(maxsize=200_000)
def stem(word: str) -> str:
    """The form under which a word is indexed as a term."""
    if not hasattr(_stemmers, "english"):
        _stemmers.english = Stemmer.Stemmer("english", 0)
    stemmed: str = _stemmers.english.stemWord(_to_american(word))
    return stemmed
