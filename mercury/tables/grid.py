"""Raw rows of cells, before header detection: the common output of the table readers."""

from collections.abc import Callable, Iterator
from typing import NamedTuple


class GridRow(NamedTuple):
    cells: list[str]
    error_message: str = ""
    is_unterminated: bool = False  # the file ends in the last cell, with no quote or line break
    is_hidden: bool = False  # hidden, filtered out or wholly struck out in a workbook


class Grid(NamedTuple):
    """One sheet of a workbook, or a delimited file as split by one delimiter."""

    sheet: str
    first_rows: list[list[str]]  # the first rows, among which the header must be
    rows: Callable[[], Iterator[GridRow]]  # iterates over all rows; call at most once
    hidden_columns: frozenset[int] = frozenset()  # 0-based
