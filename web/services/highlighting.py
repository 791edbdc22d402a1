"""Splits report text into annotated spans for templates. It produces no markup."""

from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from mercury.ranking.explain.evidence import STATUS_NAMES, Evidence

_CONTEXT_CHARACTERS = 130  # characters on each side of a mention


@dataclass
class TextSpan:
    text: str
    start: int = 0
    assertion: str | None = None  # of the scope that it lies in
    cue: bool = False
    match: bool = False
    provenance: str | None = None  # "prior", "template" or "retracted"
    starts_provenance: bool = False
    is_finding: bool = False  # a finding's first mention, which its table row links to
    labels: list[str] = field(default_factory=list)  # of the matches that end with it


@dataclass
class Section:
    name: str
    spans: list[TextSpan]


def highlight_sections(report: dict[str, Any]) -> list[Section]:
    """Split an item of `Index.reports` into spans, dropping only whitespace between sections."""
    text = report["text"]
    names = {run["start"]: run["section"] for run in report["sections"][1:]}
    names[0] = report["sections"][0]["section"] if report["sections"] else "other"
    spans_by_start: dict[int, list[tuple[str, dict[str, Any]]]] = defaultdict(list)
    statuses: dict[int, dict[int, str]] = defaultdict(dict)  # by end offset, then criterion
    spans_by_kind = {kind: report[kind] for kind in ("scopes", "cues", "matches", "provenance")}
    spans_by_kind["findings"] = [finding["evidence"][0] for finding in report["findings"]]
    for kind, spans in spans_by_kind.items():
        for span in spans:
            spans_by_start[span["start"]].append((kind, span))
            spans_by_start.setdefault(span["end"], [])
    # Several items of a group can match one mention; the greatest status is written last.
    for match in sorted(report["matches"], key=lambda each: STATUS_NAMES.index(each["status"])):
        statuses[match["end"]][match["criterion"] + 1] = match["status"]

    sections: list[Section] = []
    active: list[tuple[str, dict[str, Any]]] = []
    for start, end in pairwise(sorted({*names, *spans_by_start, len(text)})):
        if start in names:
            sections.append(Section(names[start], []))
        active = [item for item in active + spans_by_start.get(start, []) if item[1]["end"] > start]
        kinds = dict(active)
        assertion = kinds["scopes"]["assertion"] if "scopes" in kinds else "present"
        if assertion == "present" and kinds.get("scopes", {}).get("historical"):
            assertion = "historical"
        provenance = kinds.get("provenance", {})
        sections[-1].spans.append(
            TextSpan(
                text[start:end],
                start,
                None if assertion == "present" or provenance else assertion,
                "cues" in kinds and not provenance,
                "matches" in kinds,
                provenance.get("provenance"),
                provenance.get("start") == start,
                "findings" in kinds,
                [f"{n} {status}" for n, status in sorted(statuses.get(end, {}).items())],
            )
        )
    for section in sections:
        section.spans[-1].text = section.spans[-1].text.rstrip()
    return sections


def find_provenance(report: dict[str, Any], offset: int) -> str:
    runs = report["provenance"]
    index = bisect_right(runs, offset, key=lambda run: run["end"])
    is_inside = index < len(runs) and runs[index]["start"] <= offset
    return runs[index]["provenance"] if is_inside else "current"


def highlight_sentence(evidence: Evidence) -> list[TextSpan]:
    """Split the evidence sentence into spans, truncating its context but never the cue."""
    text, sentence_offset = evidence.sentence, evidence.sentence_start
    mention = range(evidence.start - sentence_offset, evidence.end - sentence_offset)
    cue = range(0)
    if evidence.cue and evidence.cue_start is not None:
        cue = range(
            evidence.cue_start - sentence_offset,
            evidence.cue_start - sentence_offset + len(evidence.cue),
        )
    boundaries = [mention.start, mention.stop]
    if cue and cue.start >= 0 and cue.stop <= len(text):
        boundaries += [cue.start, cue.stop]
    first = max(0, min(*boundaries, mention.start - _CONTEXT_CHARACTERS))
    last = min(len(text), max(*boundaries, mention.stop + _CONTEXT_CHARACTERS))
    spans = [
        TextSpan(text[start:end], cue=start in cue, match=start in mention)
        for start, end in pairwise(sorted({first, last, *boundaries}))
    ]
    for span in spans:  # between a mention and a distant cue, or two distant free words
        if len(span.text) > 2 * _CONTEXT_CHARACTERS:
            span.text = f"{span.text[:_CONTEXT_CHARACTERS]} … {span.text[-_CONTEXT_CHARACTERS:]}"
    return [TextSpan("…")] * (first > 0) + spans + [TextSpan("…")] * (last < len(text))
