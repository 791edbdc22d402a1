"""The inline markup of training text: `There were [no {no} sharps] but spikes.`"""

import re

from mercury.errors import MercuryError
from mercury.negation.research.examples import Example
from mercury.text.tags import (
    ABSENT,
    CERTAINTY,
    CUE,
    FAMILY,
    HISTORICAL,
    HYPOTHETICAL,
    POSSIBLE,
    PRESENT,
)

KINDS = {"no": ABSENT, "maybe": POSSIBLE, "if": HYPOTHETICAL, "kin": FAMILY, "past": HISTORICAL}
_MARK = re.compile(r"(\[(?:no|maybe|if|kin|past) |[\[\]{}])")


def parse_markup(line: str, group: str = "", question: bool = False) -> Example:
    text, labels, open_tags, closers = [], bytearray(), [PRESENT], []
    for part in _MARK.split(line.replace("\\n", "\n")):
        tag = open_tags[-1]
        if part == "{":
            open_tags.append(tag | CUE)
            closers.append("}")
        elif part.startswith("[") and (kind := KINDS.get(part[1:-1])):
            open_tags.append((tag & ~CERTAINTY if kind & CERTAINTY else tag) & ~CUE | kind)
            closers.append("]")
        elif part in ("[", "]", "}"):
            if not closers or closers.pop() != part:
                raise MercuryError(
                    f"a stray '{part}'; open scopes with [no, [maybe, [if, [kin or [past"
                )
            open_tags.pop()
        else:
            text.append(part)
            labels += bytes([tag]) * len(part)
    if closers:
        raise MercuryError(f"a missing '{closers[-1]}'; close every scope and cue")
    return Example("".join(text), bytes(labels), group, question=question)
