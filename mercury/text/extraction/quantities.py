"""Numbers as people write them: digits, words and ranges, with their units."""

import re

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
).split()
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()
NUMBER_WORDS = {word: n for n, word in enumerate(_SMALL)}
NUMBER_WORDS |= {word: 10 * n for n, word in enumerate(_TENS, 2)}
NUMBER = (
    rf"(?:\d+(?:\.\d+)?|\b(?:{'|'.join(_TENS)})(?:[- ]+(?:{'|'.join(_SMALL[1:10])}))?\b"
    rf"|\b(?:{'|'.join(_SMALL)})\b)"
)
DAYS_PER = {"d": 1.0, "w": 7.0, "m": 365.25 / 12, "y": 365.25}  # by the unit's first letter


def read_number(text: str) -> float:
    """The value of anything that NUMBER matches."""
    if text[0].isdigit():
        return float(text)
    return float(sum(NUMBER_WORDS[word] for word in re.findall("[a-z]+", text)))
