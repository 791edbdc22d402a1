"""The inline markup of labelled reports; `training/reports/README.md` specifies it."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

with Path(__file__).with_name("labels.tsv").open(encoding="utf-8") as _table:
    LABELS = {row["label"]: row for row in csv.DictReader(_table, delimiter="\t")}
_MARKUP = re.compile(r"«([^«»]+)\|([^«»|]+)»|<(/?)(prior|template|retracted)>|[«»]")
_HEADER = re.compile(r"^=== (\S+).*\n", re.MULTILINE)


@dataclass
class Span:
    """A finding if `code` is set; a modifier if `owner_names` is; otherwise a measure."""

    start: int
    end: int
    name: str = ""  # the code with its optional digit, as modifiers refer to it
    owner_names: list[str] = field(default_factory=list)
    labels: dict[str, str] = field(default_factory=dict)  # label -> value, or ""
    owners: list[Span] = field(default_factory=list)

    @property
    def code(self) -> str:
        return self.name.rstrip("0123456789")


@dataclass
class LabelledReport:
    report_id: str
    text: str = ""
    spans: list[Span] = field(default_factory=list)
    provenance: list[tuple[int, int, str]] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


def read_reports(path: Path) -> Iterator[LabelledReport]:
    parts = _HEADER.split(path.read_text("utf-8"))
    for report_id, markup in zip(parts[1::2], parts[2::2], strict=True):
        yield parse_report(report_id, markup.strip("\n"))


def parse_report(report_id: str, markup: str) -> LabelledReport:
    report, position = LabelledReport(report_id), 0
    open_tags: dict[str, int] = {}
    for match in _MARKUP.finditer(markup):
        report.text += markup[position : match.start()]
        position, offset = match.end(), len(report.text)
        if match[1]:
            report.text += match[1]
            report.spans.append(_parse_span(offset, len(report.text), match[2], report.errors))
        elif match[4] and not match[3]:
            open_tags[match[4]] = offset
        elif match[4] in open_tags:
            report.provenance.append((open_tags.pop(match[4]), offset, match[4]))
        else:
            report.errors.append(f"unbalanced markup near {markup[position - 30 : position]!r}")
    report.text += markup[position:]
    report.errors += [f"<{tag}> is not closed" for tag in open_tags]
    _link_modifiers(report)
    return report


def _parse_span(start: int, end: int, annotation: str, errors: list[str]) -> Span:
    span = Span(start, end)
    owner_names, _, labels = annotation.rpartition(":")
    span.owner_names = owner_names.replace(",", " ").split()
    for item in labels.split():
        label, _, value = item.partition("=")
        row = LABELS.get(label) or LABELS.get(label.rstrip("0123456789"))
        if row is None or (row["kind"] == "finding" and (span.name or span.owner_names)):
            errors.append(f"label {item!r} is unknown or misplaced in {annotation!r}")
        elif row["kind"] == "finding":
            span.name = label
        elif row["kind"] != "measure" and not (span.name or span.owner_names):
            errors.append(f"label {item!r} has no finding in {annotation!r}")
        elif row["kind"] == "status" and not span.name:
            errors.append(f"status {item!r} belongs on the finding, not in {annotation!r}")
        else:
            span.labels[label] = value
    return span


def _link_modifiers(report: LabelledReport) -> None:
    """The owner is the nearest finding of that name in the sentence, else the one before."""

    def compute_distance(modifier: Span, finding: Span) -> tuple[bool, bool, int]:
        gap = report.text[min(modifier.end, finding.end) : max(modifier.start, finding.start)]
        crosses_sentence = bool(re.search(r"[.?!]\s+[A-Z]|\n(?![a-z])", gap))
        return crosses_sentence, crosses_sentence and finding.start > modifier.start, len(gap)

    for span in report.spans:
        for name in span.owner_names:
            if candidates := [other for other in report.spans if other.name == name]:
                span.owners.append(min(candidates, key=lambda c: compute_distance(span, c)))
            else:
                report.errors.append(f"a modifier names {name!r}, which the report lacks")
