"""Labels given as character spans, in the shape of the rows that `mercury annotate` writes."""

from collections.abc import Mapping
from typing import Any

import msgspec

from mercury.errors import MercuryError
from mercury.negation.research.examples import NEGATION_ONLY, UNLABELLED, Example
from mercury.text.tags import ABSENT, ASSERTIONS, CUE, FAMILY, HISTORICAL, PRESENT

Span = Mapping[str, Any]


def convert_row_to_example(row: Mapping[str, Any], group: str) -> Example:
    """With `scopes`, all else is present; one span or `mentions` leave all else unlabelled."""
    text, has_scopes = row["text"], "scopes" in row
    if not isinstance(text, str):
        raise MercuryError("text must be a string")
    spans = row["scopes"] if has_scopes else row.get("mentions", [row])
    labels = bytearray([PRESENT if has_scopes else UNLABELLED]) * len(text)
    for span in spans:
        start, end = _read_offsets(span, text)
        labels[start:end] = bytes([_read_tag(span)]) * (end - start)
    for cue in row.get("cues") or []:
        for character in range(*_read_offsets(cue, text)):
            labels[character] |= CUE
    report = row.get("report_id", row.get("report"))
    return Example(
        text,
        bytes(labels),
        group if report in (None, "") else str(report),
        () if has_scopes else tuple(_read_offsets(span, text) for span in spans),
        _read_flag(row, "question"),
    )


def _read_offsets(span: Span, text: str) -> tuple[int, int]:
    start, end = msgspec.convert([span["start"], span["end"]], tuple[int, int], strict=False)
    if not 0 <= start < end <= len(text) or not text[start:end].strip():
        raise MercuryError(
            f"the span from start={start} to end={end} is blank or outside its text of"
            f" {len(text)} characters; offsets count characters from 0"
        )
    return start, end


def _read_flag(span: Span, name: str) -> bool:
    if span.get(name) not in (True, False, None):  # the string "false" would count as true
        raise MercuryError(f"{name} must be true or false, without quotes")
    return bool(span.get(name))


def _read_tag(span: Span) -> int:
    if "assertion" not in span:
        if span["negated"] is None:
            raise MercuryError("negated must be true or false; label the row or remove it")
        return NEGATION_ONLY | (ABSENT if _read_flag(span, "negated") else PRESENT)
    assertion = span["assertion"].strip().lower()
    family = assertion == "family"
    certainty = span.get("certainty", "present") if family else assertion
    if certainty not in ASSERTIONS:
        raise MercuryError(f"an assertion is one of {', '.join(ASSERTIONS)}")
    flags: int = FAMILY * family | HISTORICAL * _read_flag(span, "historical")
    return ASSERTIONS.index(certainty) | flags
