"""brat standoff: NAME.ann beside NAME.txt.

Entities named for a cue or a scope label the whole text. Where a file has no such scope, every
other entity is a mention, negated by an attribute or by a link to a negation cue.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mercury.errors import MercuryError
from mercury.negation.research.examples import Example
from mercury.negation.research.formats.rows import convert_row_to_example
from mercury.tables import read_lines
from mercury.tables.errors import UnreadableInputError, translate_os_errors
from mercury.tables.text_files import decode_text

_CUES = {"negation", "cue", "negationcue", "negcue", "negmarker"}
_SCOPES = {
    **dict.fromkeys(["negationscope", "negscope", "xcope", "absent"], "absent"),
    **dict.fromkeys(["speculationscope", "possible"], "possible"),
    "hypothetical": "hypothetical",
}
_NEGATING = {"negation", "negated", "negates", "hasnegation", "negative", "neg", "absent"}
_ENTITY = re.compile(r"(T\d+)\s+(\S+) (\d+ \d+(?:;\d+ \d+)*)\t(.*)")


@dataclass
class _Entity:
    kind: str
    fragments: list[dict[str, Any]]  # several, if it is discontinuous
    quote: str

    def match_offsets(self, text: str) -> bool:
        quoted = [text[fragment["start"] : fragment["end"]] for fragment in self.fragments]
        return " ".join(quoted).split()[:1] == self.quote.split()[:1]


@dataclass
class _Annotations:
    entities: dict[str, _Entity] = field(default_factory=dict)
    negated: set[str] = field(default_factory=set)
    triggers: dict[str, str] = field(default_factory=dict)  # an event's entity


def read_brat(path: Path) -> Iterator[Example]:
    with translate_os_errors(path.with_suffix(".txt")):
        text = decode_text(path.with_suffix(".txt").read_bytes())
    annotations = _read_annotations(path)
    if not annotations.entities:
        return  # brat creates an empty .ann for each unannotated text
    text = _match_line_endings(text, annotations, path)
    entities = annotations.entities.values()
    cues = [span for entity in entities if entity.kind in _CUES for span in entity.fragments]
    # Chia's "Scope" only groups entities; such a file links its cues to what they negate.
    names = _SCOPES if annotations.negated or not cues else {**_SCOPES, "scope": "absent"}
    scopes: list[dict[str, Any]] = [
        {**span, "assertion": names[e.kind]}
        for e in entities
        if e.kind in names
        for span in e.fragments
    ]
    row: dict[str, Any] = {"text": text}
    if scopes:
        scopes.sort(key=lambda scope: int(scope["start"]) - int(scope["end"]))  # the innermost wins
        row |= {"scopes": scopes, "cues": cues}
    else:
        negated = {annotations.triggers.get(name, name) for name in annotations.negated}
        mentions = [
            entity.fragments[-1] | {"negated": name in negated}
            for name, entity in annotations.entities.items()
            if entity.kind not in _CUES and (entity.kind != "scope" or name in negated)
        ]
        # Negated entities are written last, so that they override entities nested in them.
        row["mentions"] = sorted(mentions, key=lambda mention: mention["negated"])
    try:
        yield convert_row_to_example(row, str(path))
    except MercuryError as error:
        raise UnreadableInputError(path, str(error)) from None


def _normalize_name(word: str) -> str:
    return re.sub(r"[-_]", "", word.lower())


def _read_annotations(path: Path) -> _Annotations:
    annotations = _Annotations()
    for number, line in read_lines(path):
        if entity := _ENTITY.fullmatch(line):
            pairs = [fragment.split() for fragment in entity[3].split(";")]
            fragments = [{"start": int(start), "end": int(end)} for start, end in pairs]
            annotations.entities[entity[1]] = _Entity(
                _normalize_name(entity[2]), fragments, entity[4]
            )
        elif re.match(r"[AM]\d+\s+\S+\s+\S", line):
            _, attribute, target, *value = line.split()
            attribute_value = _normalize_name(value[0]) if value else "true"
            if attribute_value in _NEGATING or (
                _normalize_name(attribute) in _NEGATING and attribute_value in ("true", "yes")
            ):
                annotations.negated.add(target)
        elif re.match(r"[ER]\d+\s+\S", line):
            name, *arguments = line.split()
            kind, _, trigger = arguments[0].partition(":")
            if trigger:
                annotations.triggers[name] = trigger
            if _normalize_name(kind) in _NEGATING:  # the cue is among them, but is never a mention
                annotations.negated.update(argument.partition(":")[2] for argument in arguments)
        elif re.match(r"T\d", line):
            reason = "expected an id, a tab, a type and offsets, a tab and the text"
            raise UnreadableInputError(f"{path}, line {number}", reason)
    return annotations


def _match_line_endings(text: str, annotations: _Annotations, path: Path) -> str:
    """Pick the line endings under which the offsets match; tools differ on counting CR."""
    unix = text.replace("\r\n", "\n")
    for candidate in (text, unix, unix.replace("\n", "\r\n")):
        if all(entity.match_offsets(candidate) for entity in annotations.entities.values()):
            return candidate
    raise UnreadableInputError(path, "its offsets do not fit the .txt beside it; restore that text")
