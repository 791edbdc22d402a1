"""Converts typed values (spreadsheet, JSON, Parquet, data frame) to cell text."""

import datetime
import decimal
import json
import numbers

from mercury.tables.text_files import decode_text

_MAX_EXACT_FLOAT = 1e15  # spreadsheets keep 15 digits


def format_cell(value: object) -> str:
    """Missing values of every kind give "", dates give ISO 8601, and 12.0 gives "12"."""
    if isinstance(value, str):
        return str(value)
    # Compare type names, so that pandas is not required.
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int):
        return str(value)
    if isinstance(value, datetime.datetime) and value.time() == datetime.time.min:
        return value.date().isoformat()
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, bytes):
        return decode_text(value)
    if isinstance(value, dict | list | tuple):
        return json.dumps(value, ensure_ascii=False, default=format_cell)
    if isinstance(value, decimal.Decimal):
        return "" if value.is_nan() else f"{value.normalize(decimal.Context(prec=80)):f}"
    if isinstance(value, numbers.Real) and not isinstance(value, numbers.Integral):
        return _format_float(float(value))
    text = str(value)
    return "" if text == "NaT" else text


def _format_float(number: float) -> str:
    if number != number:
        return ""
    if abs(number) >= _MAX_EXACT_FLOAT:
        return f"{number:.14E}"  # keeps the loss of precision visible to id validation
    return str(int(number)) if number.is_integer() else repr(number)
