"""The findings of a cohort's patients, from their stored annotations."""

import datetime
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from mercury.arrays import Array
from mercury.indexer.format import bitmaps
from mercury.indexer.reader.selectors import POSSIBLE
from mercury.ranking.explain.evidence import EvidenceExtractor
from mercury.ranking.explain.statuses import StatusTable
from mercury.ranking.result import SearchResult
from mercury.text.serialization import describe_text

_BATCH_PATIENTS = 200


@dataclass
class ReportFinding:
    report_id: str
    date: datetime.date | None
    qualifies: bool  # the patient is in the cohort through this report
    criteria: list[int]  # the indexes of the top-level criteria that ask about this finding
    record: dict[str, Any]  # one of the `findings` of `describe_text`


def iter_patient_findings(cohort: SearchResult) -> Iterator[list[ReportFinding]]:
    """Per listed patient in rank order: all findings of all their reports, in text order."""
    for start in range(0, len(cohort), _BATCH_PATIENTS):
        segment_indexes, patients = cohort.locate_patients(start, start + _BATCH_PATIENTS)
        by_segment = {
            index: _read_findings(
                cohort.explainer.tables[index], np.sort(patients[segment_indexes == index])
            )
            for index in np.unique(segment_indexes).tolist()
        }
        for index, patient in zip(segment_indexes.tolist(), patients.tolist(), strict=True):
            yield by_segment[index][patient]


def _read_findings(table: StatusTable, patients: Array) -> dict[int, list[ReportFinding]]:
    segment, reports = table.segment, table.segment.get_reports(patients)
    extractor = EvidenceExtractor(segment, table.evaluator.context.lexicon, reports)
    annotations = extractor.annotations
    finding_numbers = annotations.mentions.finding
    criteria: defaultdict[int, set[int]] = defaultdict(set)
    for number, plan in enumerate(table.evaluator.plans):
        for selector in plan.list_selectors():
            if selector.concept is not None:
                rows, statuses = extractor.find_mention_rows(selector)
                for finding in finding_numbers[rows[statuses >= POSSIBLE]].tolist():
                    criteria[finding].add(number)
    numbers = iter(dict.fromkeys(finding_numbers.tolist()))  # in the order of `describe_text`
    findings: defaultdict[int, list[ReportFinding]] = defaultdict(list)
    for index, (document, patient, qualifies) in enumerate(
        zip(
            extractor.documents,
            segment.get_patients(reports).tolist(),
            bitmaps.test_bits(table.deciding, reports).tolist(),
            strict=True,
        )
    ):
        findings[patient] += [
            ReportFinding(
                document.report_id,
                document.date,
                qualifies,
                sorted(criteria[next(numbers)]),
                record,
            )
            for record in describe_text(annotations, index)["findings"]
        ]
    return findings
