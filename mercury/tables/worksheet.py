"""The cells of a worksheet, as Excel displays them.

openpyxl's streaming interface omits hidden rows, formulas and inline formatting, so this module
uses the parser beneath it.
"""

import datetime
import re
from collections.abc import Iterator
from typing import Any

from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.cell.rich_text import CellRichText
from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

from mercury.tables.cells import format_cell
from mercury.tables.errors import translate_parse_errors
from mercury.tables.grid import GridRow
from mercury.tables.symbol_fonts import translate_symbols

_EXCEL_CELL_LIMIT = 32_767  # characters; Excel silently truncates longer cells
_MAX_ROWS, _MAX_COLUMNS = 1_048_576, 16_384
_ESCAPED_CONTROL = re.compile("_x00([01][0-9A-F])_")
_FORMAT_TOKEN = re.compile(r'"([^"]*)"|\\(.)|([-/ ()])|(0)')
_LOCALE_PREFIX = re.compile(r"^\[\$-\w+\]")


class _SheetParser(WorkSheetParser):  # type: ignore[misc]
    def parse_cell(self, element: Any) -> dict[str, Any]:
        cell: dict[str, Any] = super().parse_cell(element)
        # A formula whose stored result is the empty string has the type "str".
        is_empty_number = cell["value"] is None and cell["data_type"] == "n"
        if is_empty_number and element.find(FORMULA_TAG) is not None:
            cell["data_type"] = "f"
        return cell


def iterate_sheet_rows(location: str, sheet: Any, hidden_columns: set[int]) -> Iterator[GridRow]:
    """Yield every row, empty ones included. Fills `hidden_columns` before the first."""
    workbook = sheet.parent
    with translate_parse_errors(location, "an XLSX workbook"), sheet._get_source() as source:
        parser = _SheetParser(
            source,
            sheet._shared_strings,
            data_only=True,
            epoch=workbook.epoch,
            date_formats=workbook._date_formats,
            timedelta_formats=workbook._timedelta_formats,
            rich_text=True,
        )
        previous_number = 0
        for number, cells in parser.parse():
            if not previous_number:
                for columns in filter(_is_hidden, parser.column_dimensions.values()):
                    last_column = min(int(columns["max"]), _MAX_COLUMNS)
                    hidden_columns.update(range(int(columns["min"]) - 1, last_column))
            for _ in range(previous_number + 1, min(number, _MAX_ROWS)):
                yield GridRow([])
            previous_number = number
            is_hidden = _is_hidden(parser.row_dimensions.pop(str(number), {}))
            yield _build_row([ReadOnlyCell(sheet, **cell) for cell in cells], is_hidden)


def _is_hidden(attributes: dict[str, str]) -> bool:
    return attributes.get("hidden") in ("1", "true")


def _build_row(cells: list[Any], is_hidden: bool) -> GridRow:
    texts = [""] * max((cell.column for cell in cells), default=0)
    error_message = ""
    for cell in cells:
        if cell.data_type == "f":
            error_message = (
                f"the formula in {cell.coordinate} has no stored value;"
                " open the workbook in Excel and save it"
            )
        elif cell.value is not None:
            texts[cell.column - 1] = _get_cell_text(cell)
            if len(str(cell.value)) == _EXCEL_CELL_LIMIT:
                error_message = "Excel cut a cell at 32,767 characters; export as CSV"
    has_values = any(cell.value for cell in cells)  # without texts, they are all struck out
    return GridRow(texts, error_message, is_hidden=has_values and (is_hidden or not any(texts)))


def _get_cell_text(cell: Any) -> str:
    value, font, number_format = cell.value, cell.font, cell.number_format
    if number_format == ";;;":
        return ""
    if isinstance(value, CellRichText):
        # A run with no font of its own takes the cell's.
        text = "".join(_get_run_text(str(run), getattr(run, "font", font)) for run in value)
    elif isinstance(value, str) or font.strike:
        text = _get_run_text(str(value), font)
    elif isinstance(value, datetime.timedelta | bool) or cell.data_type != "n":
        return format_cell(value)
    else:
        return _format_number(value, number_format)
    return _ESCAPED_CONTROL.sub(lambda escape: chr(int(escape[1], 16)), text)


def _get_run_text(text: str, font: Any) -> str:
    name = getattr(font, "rFont", None) or getattr(font, "name", None)
    return "" if font.strike else translate_symbols(text, name or "")


def _format_number(value: float, number_format: str) -> str:
    """Apply the formats that change what a value says: id masks such as 000-00-00, and percent."""
    text, mask = format_cell(value), _LOCALE_PREFIX.sub("", number_format).partition(";")[0]
    if mask.endswith("0%"):
        return f"{value * 100:.10g}%"
    if not text.isdigit() or _FORMAT_TOKEN.sub("", mask):
        return text
    tokens = _FORMAT_TOKEN.findall(mask)
    digit_count = sum(bool(zero) for *_, zero in tokens)
    if not digit_count:
        return text
    padded = text.zfill(digit_count)
    first_length = len(padded) - digit_count + 1  # the first placeholder takes any excess digits
    digits = iter([padded[:first_length], *padded[first_length:]])
    return "".join(next(digits) if zero else "".join(literal) for *literal, zero in tokens).strip()
