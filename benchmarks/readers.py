"""Each reader alone, in reports per second at two sizes: python -m benchmarks.readers"""

import base64
import re
import textwrap
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import docx
import pandas

from benchmarks.archive import generate_records
from benchmarks.harness import measure_seconds, print_table, write_records
from mercury.indexer.reports import SourceRecord
from mercury.indexer.sources import SourceOptions, read_sources
from tests.indexer.sources.test_documents import build_pdf

Records = list[dict[str, Any]]


def write_fhir(records: Records, directory: Path) -> None:
    resources = (
        {
            "resourceType": "DiagnosticReport",
            "id": r["report_id"],
            "subject": {"reference": f"Patient/{r['patient_id']}"},
            "presentedForm": [
                {"contentType": "text/plain", "data": base64.b64encode(r["text"].encode()).decode()}
            ],
        }
        for r in records
    )
    write_records(directory / "DiagnosticReport.ndjson", resources)


def write_hl7(records: Records, directory: Path) -> None:
    with (directory / "feed.hl7").open("w", newline="") as file:
        for r in records:
            file.write(
                f"MSH|^~\\&|||||20200101||ORU^R01|{r['report_id']}|P|2.5\rPID|1||{r['patient_id']}\r"
            )
            file.write(f"OBR|1||{r['report_id']}|EEG\r")
            file.writelines(
                f"OBX|{n}|TX|EEG||{line}\r" for n, line in enumerate(r["text"].splitlines(), 1)
            )


def write_docx(path: Path, text: str) -> None:
    document = docx.Document()
    document.add_paragraph(text)
    document.save(str(path))


def write_pdf(path: Path, text: str) -> None:
    lines = textwrap.wrap(re.sub(r"[^\w .,:]", " ", text, flags=re.ASCII), 90)
    text_operators = " ".join(f"({line}) Tj 0 -12 Td" for line in lines)
    path.write_bytes(build_pdf(f"BT /F1 10 Tf 40 740 Td {text_operators} ET".encode()))


def make_file_writer(
    suffix: str, write: Callable[[Path, str], object]
) -> Callable[[Records, Path], object]:
    return lambda records, directory: [
        write(directory / f"{r['report_id']}.{suffix}", r["text"]) for r in records
    ]


# A writer, and the larger size; word-processor files come a few thousand at a time.
FORMATS: dict[str, tuple[Callable[[Records, Path], object], int]] = {
    "JSON Lines": (
        lambda records, directory: write_records(directory / "all.jsonl", records),
        25_000,
    ),
    "CSV": (
        lambda records, directory: pandas.DataFrame(records).to_csv(
            directory / "all.csv", index=False
        ),
        25_000,
    ),
    "XLSX": (
        lambda records, directory: pandas.DataFrame(records).to_excel(
            directory / "all.xlsx", index=False
        ),
        25_000,
    ),
    "Parquet": (
        lambda records, directory: pandas.DataFrame(records).to_parquet(directory / "all.parquet"),
        25_000,
    ),
    "FHIR": (write_fhir, 25_000),
    "HL7": (write_hl7, 25_000),
    "Text files": (make_file_writer("txt", Path.write_text), 25_000),
    "RTF": (
        make_file_writer("rtf", lambda path, text: path.write_text(f"{{\\rtf1\\ansi {text}}}")),
        2500,
    ),
    "DOCX": (make_file_writer("docx", write_docx), 500),
    "PDF": (make_file_writer("pdf", write_pdf), 500),
}


def read_all(directory: Path, expected: int) -> None:
    if (
        sum(isinstance(item, SourceRecord) for item in read_sources([directory], SourceOptions()))
        != expected
    ):
        raise SystemExit(f"not every report in {directory} was read")


def measure_rate(write: Callable[[Records, Path], object], records: Records) -> str:
    with TemporaryDirectory() as directory:
        write(records, Path(directory))
        elapsed = measure_seconds(partial(read_all, Path(directory), len(records)), 3)
    return f"{float(f'{len(records) / elapsed:.2g}'):,.0f} (of {len(records):,})"


if __name__ == "__main__":
    archive = list(generate_records(25_000))
    rows = (
        [name, measure_rate(write, archive[: size // 25]), measure_rate(write, archive[:size])]
        for name, (write, size) in FORMATS.items()
    )
    print_table(["Format", "Small", "25 times as many"], rows)
