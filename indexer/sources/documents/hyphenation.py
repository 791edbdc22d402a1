"""Rejoins the words that a typesetter hyphenated at the end of a line."""

import functools
import re
from importlib.resources import files

_BROKEN_WORD = re.compile(r"(?<![^\W\d_])([^\W\d_]{1,40})([-\u2010\xad])\n([^\W\d_]+)")


@functools.cache
def _load_lexicon_words() -> frozenset[str]:
    tables = (files("mercury.text") / "data" / "lexicon").iterdir()
    text = " ".join(table.read_text("utf-8") for table in tables if table.name.endswith(".tsv"))
    return frozenset(re.findall("[a-z]{3,}", text.lower()))


def join_hyphenated_words(text: str) -> str:
    """Give "hypsarrhythmia" for "hypsar-", "rhythmia", but keep the hyphen of "seizure-free"."""

    def join_parts(match: re.Match[str]) -> str:
        first, hyphen, second = match.groups()
        if first.islower() and second[0].isupper():  # a dash before a new line
            return match[0]
        words, joined = _load_lexicon_words(), (first + second).lower()
        is_word = hyphen == "\xad" or joined in words or joined.removesuffix("s") in words
        return f"{first}-{second}" if first.lower() in words and not is_word else first + second

    return _BROKEN_WORD.sub(join_parts, text)
