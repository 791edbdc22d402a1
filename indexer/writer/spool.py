"""Holds a job's data on disk: its inputs by report id, and its output in segment order."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import msgspec

from mercury.indexer.format.documents import Document

# The indexes spare SQLite a sort, which would spill report text outside the index directory.
_SCHEMA = """
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
PRAGMA temp_store = MEMORY;
PRAGMA cache_size = -200000;
CREATE TABLE inputs (report_id TEXT, location BLOB, names_patient INTEGER, document BLOB);
CREATE INDEX by_report ON inputs (report_id);
CREATE TABLE output (patient_id TEXT, day INTEGER, report_id TEXT, input INTEGER, document BLOB);
CREATE INDEX in_order ON output (patient_id, day, report_id);
"""
_SELECT_INPUTS = "SELECT report_id, location, names_patient, document, rowid FROM inputs"
_encode, _decode = msgspec.msgpack.encode, msgspec.msgpack.Decoder(Document).decode


class SpooledInput(NamedTuple):
    report_id: str
    location: str | None = None  # None for a row that only asks to resolve the report again
    names_patient: bool = True
    document: Document | None = None  # None also if it equals the indexed document
    row: int = 0


class Spool:
    def __init__(self, path: Path) -> None:
        self._database = sqlite3.connect(path)
        self._database.executescript(_SCHEMA)
        self.size = 0  # of the output

    def close(self) -> None:
        self._database.close()

    def add_inputs(self, inputs: Iterable[SpooledInput]) -> None:
        rows = (
            (
                each.report_id,
                None if each.location is None else each.location.encode(errors="replace"),
                each.names_patient,
                each.document and _encode(each.document),
            )
            for each in inputs
        )
        self._database.executemany("INSERT INTO inputs VALUES (?, ?, ?, ?)", rows)

    def iter_inputs_by_report(self) -> Iterator[list[SpooledInput]]:
        """The inputs of each report id, in order of arrival."""
        inputs = self._select_inputs("ORDER BY report_id, rowid")
        return (list(group) for _, group in groupby(inputs, lambda each: each.report_id))

    def find_inputs(self, report_ids: Sequence[str]) -> list[SpooledInput]:
        inputs = (
            each for key in report_ids for each in self._select_inputs("WHERE report_id = ?", key)
        )
        return sorted(inputs, key=lambda each: each.row)

    def _select_inputs(self, clause: str, *values: str) -> Iterator[SpooledInput]:
        for report_id, location, names_patient, document, row in self._database.execute(
            f"{_SELECT_INPUTS} {clause}", values
        ):
            location = None if location is None else location.decode()
            yield SpooledInput(
                report_id, location, names_patient, document and _decode(document), row
            )

    def add_documents(self, documents: Iterable[Document]) -> None:
        self._add_output((*document.order, None, _encode(document)) for document in documents)

    def promote_inputs(self, inputs: Iterable[SpooledInput]) -> None:
        """As `add_documents` for the documents of `inputs`, without storing them twice."""
        self._add_output((*each.document.order, each.row, None) for each in inputs if each.document)

    def _add_output(self, rows: Iterable[tuple[object, ...]]) -> None:
        query = "INSERT INTO output VALUES (?, ?, ?, ?, ?)"
        self.size += self._database.executemany(query, rows).rowcount

    def iter_documents(self) -> Iterator[Document]:
        query = (
            "SELECT coalesce(output.document, inputs.document)"
            " FROM output LEFT JOIN inputs ON inputs.rowid = output.input"
            " ORDER BY patient_id, day, output.report_id"
        )
        return (_decode(row[0]) for row in self._database.execute(query))
