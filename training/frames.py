"""Expands the grammar in frames.txt with findings, to generate marked-up training text."""

import random
import re
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path

from mercury.text.lexicon import concepts as types
from mercury.text.lexicon.concepts import load_builtin_lexicon

_PHRASE = re.compile(
    r"(?:history of|evidence of|denies any|consistent with) ((?:[a-z]+ ){0,3}[a-z]{4,})[.,]"
)
_STOP_WORD = re.compile(
    r"\b(?:and|or|no|not|is|was|any|the|a|this|that|in|with|poss\w+|prob\w+|pr\w+ous|prior|noted|seen)\b"
)
_SLOTS = {
    "activity": types.ACTIVITY,
    "event": types.EVENT,
    "problem": types.PROBLEM,
    "drug": types.TREATMENT,
}


class FrameGenerator:
    def __init__(self, notes: Collection[str], seed: int) -> None:
        self._rng = random.Random(seed)
        self._rules: dict[str, list[str]] = {}
        for line in Path(__file__).with_name("frames.txt").read_text("utf-8").splitlines():
            if line and not line.startswith("#"):
                name, choices = line.split(" = ", 1)
                self._rules.setdefault(name, []).extend(c.strip() for c in choices.split("|"))
        counts = Counter(
            word for note in notes for word in re.findall(r"\b[a-z]{4,}\b", note.lower())
        )
        self._rules["rare"] = [
            w for w, n in counts.items() if n == 1 and not w.endswith(("ed", "ly", "ing"))
        ]
        phrases = {phrase for note in notes for phrase in _PHRASE.findall(note)}
        self._rules["phrase"] = sorted(p for p in phrases if not _STOP_WORD.search(p))
        for slot, concept_type in _SLOTS.items():
            concepts = [
                concept
                for concept in load_builtin_lexicon().concepts
                if concept.type == concept_type
            ]
            # A concept with many terms is a common one, so it is drawn more often.
            terms = [term for concept in concepts for term in concept.terms if "(" not in term]
            self._rules[slot] = terms + [
                f"{t}s" for t in terms if concept_type <= types.EVENT and t[-1] not in "sgy"
            ]

    def _expand_symbol(self, name: str) -> str:
        return re.sub(
            r"<(\w+)>",
            lambda slot: self._expand_symbol(slot[1]),
            self._rng.choice(self._rules[name]),
        )

    def generate_lines(self, start_symbol: str, count: int) -> Iterator[str]:
        for _ in range(count):
            yield re.sub(
                r" (?=[,.;:]|\? )", "", " ".join(self._expand_symbol(start_symbol).split())
            )
