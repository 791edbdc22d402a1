"""Excel workbooks."""

import functools
import itertools
import warnings
from collections.abc import Iterator

from mercury.tables.archives import open_zip_archive
from mercury.tables.errors import translate_os_errors, translate_parse_errors
from mercury.tables.grid import Grid
from mercury.tables.header import HEADER_SEARCH_ROWS
from mercury.tables.input_file import InputFile

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
MAX_WORKBOOK_BYTES = 1_000_000_000  # bytes, unpacked; its shared strings are held in memory


def read_workbook_grids(file: InputFile) -> Iterator[Grid]:
    """Yield each visible sheet. Consume a grid before requesting the next."""
    import openpyxl

    from mercury.tables.worksheet import iterate_sheet_rows

    with (
        translate_os_errors(file.name),
        file.open() as stream,
        translate_parse_errors(file.name, "an XLSX workbook"),
    ):
        open_zip_archive(stream, file.name, MAX_WORKBOOK_BYTES).close()
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions
            workbook = openpyxl.load_workbook(
                stream, read_only=True, data_only=True, keep_links=False, rich_text=True
            )
        for sheet in workbook.worksheets:
            if sheet.sheet_state == "visible":
                hidden_columns: set[int] = set()
                iterate_rows = functools.partial(
                    iterate_sheet_rows, file.name, sheet, hidden_columns
                )
                first_rows = [r.cells for r in itertools.islice(iterate_rows(), HEADER_SEARCH_ROWS)]
                name = sheet.title if len(workbook.worksheets) > 1 else ""
                yield Grid(name, first_rows, iterate_rows, frozenset(hidden_columns))
