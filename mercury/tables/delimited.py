"""Delimited text files: comma, tab, semicolon or pipe."""

import contextlib
import csv
import functools
import itertools
from collections.abc import Iterable, Iterator

from mercury.tables.errors import TruncatedInputError, UnreadableInputError
from mercury.tables.grid import Grid, GridRow
from mercury.tables.header import HEADER_SEARCH_ROWS
from mercury.tables.input_file import InputFile
from mercury.tables.text_files import stream_lines

DELIMITERS = "\t,;|"
MAX_CELL_LENGTH = 20_000_000  # characters; also ends the search for a quote that is never closed


def read_delimited_grids(file: InputFile) -> list[Grid]:
    """Return one grid per candidate delimiter, most likely first.

    The grids share one line iterator, so only one of them can be read in full.
    """
    # The csv module has one limit for the whole process, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_LENGTH))
    remaining_lines = stream_lines(file)
    first_lines = list(itertools.islice(remaining_lines, HEADER_SEARCH_ROWS))
    lines = itertools.chain(first_lines, remaining_lines)
    grids = []
    for delimiter in ",;\t|" if file.suffix == ".csv" else DELIMITERS:
        rows: list[list[str]] = []
        with contextlib.suppress(UnreadableInputError):  # the sample may end inside a quoted cell
            rows.extend(row.cells for row in _split_rows(file.name, first_lines, delimiter))
        grids.append(Grid("", rows, functools.partial(_split_rows, file.name, lines, delimiter)))
    return grids


def _split_rows(location: str, lines: Iterable[str], delimiter: str) -> Iterator[GridRow]:
    last_line = ""

    def track_last_line() -> Iterator[str]:
        nonlocal last_line
        for last_line in lines:  # noqa: UP028
            yield last_line

    reader = csv.reader(track_last_line(), delimiter=delimiter, strict=True, skipinitialspace=True)
    while True:
        start_line = reader.line_num + 1
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            if str(error) == "unexpected end of data":
                evidence = "a quote is not closed (if the file is whole, close it)"
                raise TruncatedInputError(f"{location}, line {start_line}", evidence) from None
            reason = 'a quote is not closed, or not doubled ("") inside a quoted cell; correct it'
            if reader.line_num > start_line:  # the start of the next row is unknown
                raise UnreadableInputError(f"{location}, line {start_line}", reason) from None
            # TSV is often written without quoting; balanced quotes are then literal text.
            is_unquoted = delimiter == "\t" and last_line.count('"') % 2 == 0
            yield GridRow(last_line.rstrip("\n").split(delimiter), "" if is_unquoted else reason)
        else:
            yield GridRow(cells, "", not last_line.endswith(("\n", '"', "\x1a")))
