"""The metadata that is stored with a report."""

import re
from collections.abc import Callable, Iterable, Mapping

from mercury.indexer.sources.column_roles import ColumnRoles
from mercury.indexer.sources.personal_columns import is_personal_value
from mercury.indexer.sources.values import replace_lone_surrogates
from mercury.tables.number_formats import list_number_readings
from mercury.tables.table import Row

_AMBIGUOUS_NUMBER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}(?![\d.,])")
_SWAPPED_MARKS = str.maketrans({",": ".", ".": None})
_SAMPLE_ROWS = 10_000  # rows that are scanned for a column's decimal mark


class MetadataReader:
    """Reads the metadata of one file. `look_ahead` is called only if a number is ambiguous."""

    def __init__(
        self, look_ahead: Callable[[], Iterable[Row]], warn: Callable[[str], None]
    ) -> None:
        self._look_ahead = look_ahead
        self._warn = warn
        self._marks: dict[str, set[str]] | None = None  # column -> the decimal marks in it

    def read_metadata(self, cells: Mapping[str, str], roles: ColumnRoles) -> dict[str, str]:
        metadata = {}
        for name in roles.metadata:
            if not (value := cells[name].strip()):
                continue
            if is_personal_value(value) and name not in roles.requested:
                self._warn(
                    f"a social security number or email address in column {name!r} is not stored;"
                    " --keep-column stores it"
                )
                continue
            if number := _AMBIGUOUS_NUMBER.match(value):
                value = self._normalize_number(name, number[0]) + value[number.end() :]
            metadata[replace_lone_surrogates(name)] = replace_lone_surrogates(
                value.replace("\r\n", "\n")
            )
        return metadata

    def _normalize_number(self, column: str, number: str) -> str:
        """Rewrite 3,250 as 3.250 if the column has decimal commas: a search assumes points."""
        if self._marks is None:
            self._marks = {}
            for _, row in zip(range(_SAMPLE_ROWS), self._look_ahead(), strict=False):
                for name, cell in row.cells.items():
                    if len(readings := list_number_readings(cell)) == 1:
                        self._marks.setdefault(name, set()).update(readings)
        marks = self._marks.get(column, set())
        if marks == {","}:
            return number.translate(_SWAPPED_MARKS)
        if len(marks) == 2 or (not marks and "," in number):
            self._warn(
                f"column {column!r} does not show which decimal mark it uses, so a number like"
                " 1,080 is read as 1080 and one like 1.080 as 1.08"
            )
        return number
