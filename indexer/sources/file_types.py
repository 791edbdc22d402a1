"""File format detection."""

import itertools
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from mercury.indexer.sources.containers import STANDARD_INPUT
from mercury.indexer.sources.json_files import read_json_records
from mercury.indexer.sources.parquet import read_parquet_records
from mercury.indexer.sources.records import convert_records_to_rows
from mercury.tables.errors import UnreadableInputError, translate_os_errors
from mercury.tables.header import ColumnSchema
from mercury.tables.input_file import InputFile
from mercury.tables.table import Row, read_rows
from mercury.tables.text_files import decode_text

_SUFFIXES = {
    "table": ".csv .tsv .tab .psv .xlsx .xlsm",
    "json": ".json .jsonl .ndjson",
    "parquet": ".parquet",
    "hl7": ".hl7 .oru .mdm",
    "text": ".txt .text .md",
    "html": ".html .htm",
    "rtf": ".rtf",
    "docx": ".docx",
    "pdf": ".pdf",
}
FORMAT_BY_SUFFIX = {
    suffix: file_format for file_format, names in _SUFFIXES.items() for suffix in names.split()
}
DOCUMENT_FORMATS = ("text", "html", "rtf", "docx", "pdf")
_REMEDIES = {
    **dict.fromkeys(".zip .gz .tgz .tar .7z .bz2 .xz .zst".split(), "unpack it first"),
    **dict.fromkeys(".xls .xlsb .ods".split(), "save it as XLSX or CSV"),
    **dict.fromkeys(".doc .odt .wpd".split(), "save it as DOCX or text"),
    **dict.fromkeys(".png .jpg .jpeg .tif .tiff".split(), "run OCR on it"),
}
_HL7_START = re.compile(r"\s*+(?:MSH|FHS|BHS)\|\^~")
_JSON_START = re.compile(r'\s*+\[?\s*+\{\s*+"')
_DELIMITER = re.compile(r"[\t,;|]")
_TITLE_LINES = 5
_DETECTION_BYTES = 2048
_STANDARD_INPUT_PATH = PurePosixPath(STANDARD_INPUT)


def detect_file_format(file: InputFile, columns: ColumnSchema) -> str:
    """By suffix; a .txt file and standard input also by their content."""
    file_format, is_piped = FORMAT_BY_SUFFIX.get(file.suffix), file.path == _STANDARD_INPUT_PATH
    if file_format == "text" or is_piped:
        with translate_os_errors(file.name), file.open() as stream:
            prefix = stream.read(_DETECTION_BYTES)
        if prefix.startswith(b"PAR1") and is_piped:
            return "parquet"
        file_format = _detect_text_format(decode_text(prefix, file.encoding), columns)
        return "table" if is_piped and file_format == "text" else file_format
    if file_format is None:
        default = "give it the suffix of its format (.txt, .csv, .hl7, ...)"
        reason = f"not a kind of file that is read; {_REMEDIES.get(file.suffix, default)}"
        raise UnreadableInputError(file.name, reason)
    return file_format


def _detect_text_format(prefix: str, columns: ColumnSchema) -> str:
    """Detect HL7, JSON or a table in a .txt file, as Excel and interface engines write them."""
    if _HL7_START.match(prefix):
        return "hl7"
    if _JSON_START.match(prefix):
        return "json"
    for line in itertools.islice(prefix.splitlines(), _TITLE_LINES):
        cells = _DELIMITER.split(line)
        if len(cells) > 1 and columns.count_known(cells) > 1:
            # A report may open with a small table of its own: "Patient | DOB | Sex".
            known_fields = set(columns.parse_header(cells).known_fields)
            if {"text", "report_id"} <= known_fields or {
                "text",
                "patient_id",
                "date",
            } <= known_fields:
                return "table"
            if "patient_id" in known_fields and all("_" in cell for cell in cells[:2]):
                return "table"
    return "text"


def read_table_rows(file: InputFile, file_format: str, columns: ColumnSchema) -> Iterator[Row]:
    if file_format == "table":
        return read_rows(file, columns)
    records = read_parquet_records(file) if file_format == "parquet" else read_json_records(file)
    return convert_records_to_rows(records, columns, file.name)
