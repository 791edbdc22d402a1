"""JSON Lines, and files that are one JSON value."""

import contextlib
import io
import itertools
import json
import re
from collections.abc import Iterator

from mercury.indexer.sources.records import Record, RecordError
from mercury.tables.errors import TruncatedInputError, UnreadableInputError, translate_os_errors
from mercury.tables.input_file import InputFile
from mercury.tables.text_files import read_lines, stream_lines

MAX_JSON_BYTES = 200_000_000  # for a file that is parsed as a single value
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
# Not strict, because exports leave tabs unescaped.
_decode_json = json.JSONDecoder(strict=False).decode


def read_json_records(file: InputFile) -> Iterator[Record]:
    """Detect JSON or JSON Lines from the content, because the suffix is often wrong."""
    lines = read_lines(file)
    first_lines = list(itertools.islice(lines, 2))
    if not first_lines:
        raise UnreadableInputError(file.name, "the file is empty; export it again")
    if not _is_single_value([line for _, line in first_lines]):
        numbered = itertools.chain(first_lines, lines, [(0, "")])
        for (number, line), (next_number, _) in itertools.pairwise(numbered):
            record = _parse_record(line)
            is_invalid_last = not next_number and isinstance(record, RecordError)
            if is_invalid_last and _is_incomplete(line) and not _has_final_line_break(file):
                raise TruncatedInputError(f"{file.name}, line {number}", "its JSON is not closed")
            yield f"{file.name}, line {number}", record
        return
    with translate_os_errors(file.name), file.open() as stream:
        if stream.seek(0, io.SEEK_END) > MAX_JSON_BYTES:
            reason = f"over {MAX_JSON_BYTES:,} bytes of JSON; export it as JSON Lines"
            raise UnreadableInputError(file.name, reason)
    text = "".join(stream_lines(file))
    value = _parse_record(text, whole_file=True)
    if isinstance(value, RecordError):
        if _is_incomplete(text):
            raise TruncatedInputError(file.name, "its JSON is not closed")
        raise UnreadableInputError(file.name, value)
    if isinstance(value, list):
        yield from ((f"{file.name}, item {n}", item) for n, item in enumerate(value, 1))
    else:
        yield file.name, value


def _has_final_line_break(file: InputFile) -> bool:
    with translate_os_errors(file.name), file.open() as stream:
        stream.seek(max(stream.seek(0, io.SEEK_END) - 2, 0))  # a character of UTF-16
        return stream.read().rstrip(b"\0").endswith((b"\n", b"\r"))


def _is_incomplete(text: str) -> bool:
    structure = _STRING.sub("", text)
    opened_count, closed_count = (sum(map(structure.count, marks)) for marks in ("{[", "}]"))
    return opened_count > closed_count


def _is_single_value(first_lines: list[str]) -> bool:
    first = first_lines[0]
    if len(first_lines) == 1 or first == "[":
        return first.startswith("[")
    for line in first_lines:
        with contextlib.suppress(ValueError, RecursionError):
            if isinstance(_decode_json(line), dict):
                return first.startswith("[") and not first.endswith("]")
    return first.startswith(("{", "[")) and not (first[0] == first_lines[1][0] == "{")


def _parse_record(text: str, whole_file: bool = False) -> object:
    try:
        return _decode_json(text)
    except json.JSONDecodeError as error:
        position = f"line {error.lineno}, " * whole_file + f"column {error.colno}"
        return RecordError(f"not valid JSON at {position}; correct it")
    except RecursionError, ValueError:
        return RecordError("the JSON is nested too deeply, or has an endless number; correct it")
