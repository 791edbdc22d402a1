"""Compressed files, archives, standard input, and files that are cut short."""

import gzip
import io
import json
import sys
import zipfile

import pandas as pd
import pytest

from mercury.errors import MercuryError
from mercury.indexer.sources import containers
from tests.indexer.sources.test_documents import TEXT_STREAM, build_docx, build_pdf
from tests.indexer.sources.test_fhir import PATIENT, build_report
from tests.indexer.sources.test_hl7 import build_message

CSV = b"id,mrn,date,text\n1,p,03/04/2020,No spikes.\n2,p,13/04/2020,Normal EEG.\n"
FRAME = pd.DataFrame({"id": ["1", "2"], "mrn": "p", "text": ["No spikes.", "Normal EEG."]})
JSON_LINES = FRAME.to_json(orient="records", lines=True).encode()
HL7 = build_message(
    "OBX|1|TX|||No spikes.||||||F", "OBR|2||02", "OBX|1|TX|||Normal EEG.||||||F"
).encode()


def build_zip(members):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


def build_workbook():
    FRAME.to_excel(stream := io.BytesIO(), index=False)
    return stream.getvalue()


CONTENTS = {
    "a.csv": CSV,
    "a.jsonl": JSON_LINES,
    "a.hl7": HL7,
    "a.xlsx": build_workbook(),
    "a.parquet": FRAME.to_parquet(),
}


@pytest.mark.parametrize("name", CONTENTS)
def test_a_file_reads_the_same_in_any_container(write_file, read_paths, monkeypatch, name):
    content = CONTENTS[name]
    expected = read_paths(write_file(name, content)).reports
    assert len(expected) == 2
    assert read_paths(write_file(f"{name}.gz", gzip.compress(content))).reports == expected
    assert read_paths(write_file("a.zip", build_zip({f"x/{name}": content}))).reports == expected
    for piped in (content, gzip.compress(content), build_zip({name: content})):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(piped)))
        assert read_paths("-").reports == expected


def test_an_archive_reads_as_a_directory(write_file, read_paths):
    members = {
        "reports/r1.txt": "Normal.",
        "__MACOSX/reports/._r1.txt": "\0",
        "links.csv": "file,patient_id\nr1.txt,p7\n",
        "inner.zip": build_zip({}),
    }
    result = read_paths(write_file("a.zip", build_zip(members)))
    assert result.get_fields("report_id", "patient_id") == [("r1", "p7")]
    assert [(r.where[-15:], r.why[-15:]) for r in result.rejections] == [
        ("a.zip/inner.zip", "unpack it first")
    ]


def test_compressed_bulk_files_find_each_other(write_file, read_paths):
    write_file("Patient.ndjson.gz", gzip.compress(json.dumps(PATIENT).encode()))
    path = write_file("Report.ndjson.gz", gzip.compress(json.dumps(build_report()).encode()))
    assert read_paths(path.parent).only_report.sex == "female"


@pytest.mark.parametrize("name", ["a.csv.gz", "a.zip"])
def test_the_unpacked_size_is_limited(write_file, read_paths, monkeypatch, name):
    monkeypatch.setattr(containers, "MAX_UNPACKED_BYTES", 1000)
    content = CSV + b"\n" * 1_000_000
    path = write_file(
        name, build_zip({"a.csv": content}) if name == "a.zip" else gzip.compress(content)
    )
    with pytest.raises(MercuryError, match="unpacks to over"):
        read_paths(path)


def test_the_command_reads_standard_input(tmp_path, command, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CSV)))
    status, output, _ = command("index", "-", "--index", tmp_path, "--workers", 1)
    assert (status, "2 added" in output) == (0, True)


TRUNCATED = {
    "text.csv": CSV[:-5],
    "cells.csv": CSV + b"3,p",
    "quote.csv": CSV + b'3,p,,"No\nspi',
    "a.jsonl": JSON_LINES[:-8],
    "a.json": FRAME.to_json(orient="records", indent=1).encode()[:-3],
    "value.hl7": HL7[:-12],
    "segment.hl7": HL7 + b"OBR|3||0",
    "header.hl7": HL7 + b"MSH|^~",
    "batch.hl7": b"BHS|^~\\&\r" + HL7,
    "count.hl7": b"BHS|^~\\&\r" + HL7 + b"BTS|2\r",
    "frame.hl7": b"\x0b" + HL7,
    "a.csv.gz": gzip.compress(CSV)[:-10],
    "a.zip": build_zip({"a.csv": CSV})[:-30],
    "a.xlsx": CONTENTS["a.xlsx"][:-30],
    "a.parquet": CONTENTS["a.parquet"][:-30],
    "a.docx": build_docx()[:-30],
    "a.pdf": build_pdf(TEXT_STREAM)[:-30],
    "a.rtf": rb"{\rtf1 Spikes were",
    "a.html": b"<html><body><p>EEG</p><p>Spikes were",
}


@pytest.mark.parametrize("name", TRUNCATED)
def test_a_truncated_file_is_detected(write_file, read_paths, name):
    path = write_file(name, TRUNCATED[name])
    for result in (read_paths(path), read_paths(path.parent)):
        assert (len(result.truncations), result.rejections) == (1, [])
        assert all(report.text.endswith(".") for report in result.reports)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", CSV),
        ("a.csv", b"id,mrn,text\n1,p,normal\n2,p,spikes\n"),
        ("a.jsonl", JSON_LINES),
        ("a.hl7", HL7),
    ],
)
def test_a_whole_file_needs_no_final_line_break(write_file, read_paths, name, content):
    result = read_paths(write_file(name, content.rstrip()))
    assert (len(result.reports), result.reasons) == (2, [])
