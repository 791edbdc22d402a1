"""Header detection, and the mapping of column names to fields."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from mercury.tables.errors import UnreadableInputError, escape_path

HEADER_SEARCH_ROWS = 50  # rows
_MAX_NAME_LENGTH = 80
_PUNCTUATION = re.compile(r"[\W_]+")


class MissingColumnError(UnreadableInputError):
    def __init__(
        self, path: Path | str, column: str, aliases: Sequence[str], found_names: Sequence[str] = ()
    ) -> None:
        reason = f"no {column} column"
        if found_names:
            names = (escape_path(name[:_MAX_NAME_LENGTH]) for name in found_names[:30])
            reason += f" among {', '.join(names)}"
        super().__init__(path, f"{reason}; head it {' or '.join(map(repr, aliases[:3]))}")
        self.column = column


def normalize_name(name: str) -> str:
    """Map "Patient ID", "patient_id" and "PatientId" to the same key."""
    return _PUNCTUATION.sub("", name).casefold() if len(name) <= _MAX_NAME_LENGTH else ""


@dataclass(frozen=True)
class Header:
    column_indexes: dict[str, int]  # field or column name -> index in a row
    known_fields: tuple[str, ...]  # the schema's fields that are present
    duplicate_fields: tuple[str, ...]  # fields whose alias heads more than one column
    width: int
    column_names: dict[str, str]  # known field -> its header, as written


class ColumnSchema:
    """The expected fields, each with its header aliases in order of preference."""

    def __init__(self, aliases: Mapping[str, Sequence[str]], required: Sequence[str]) -> None:
        self.aliases = aliases
        self.required = required
        self._normalized_aliases = {
            field: [normalize_name(name) for name in names] for field, names in aliases.items()
        }
        self._all_aliases = frozenset().union(*self._normalized_aliases.values())

    def count_known(self, cells: Iterable[str]) -> int:
        return len(self._all_aliases.intersection(map(normalize_name, cells)))

    def parse_header(self, cells: Sequence[str]) -> Header:
        normalized = [normalize_name(cell) for cell in cells]
        counts = Counter(filter(None, normalized))
        column_indexes = {}
        for field, aliases in self._normalized_aliases.items():
            if alias := next((s for s in aliases if s in counts), None):
                column_indexes[field] = normalized.index(alias)
        known_fields, used_indexes = tuple(column_indexes), set(column_indexes.values())
        duplicate_fields = tuple(
            field for field in known_fields if counts[normalized[column_indexes[field]]] > 1
        )
        width = max((n for n, cell in enumerate(cells, 1) if cell.strip()), default=0)
        for index, cell in enumerate(cells[:width]):
            if index not in used_indexes:
                name = cell.strip() or f"column {index + 1}"
                if name in column_indexes or name in self.aliases:
                    name = f"{name} (column {index + 1})"
                column_indexes[name] = index
        column_names = {field: cells[column_indexes[field]].strip() for field in known_fields}
        return Header(column_indexes, known_fields, duplicate_fields, width, column_names)

    def find_missing(self, header: Header) -> list[str]:
        return [name for name in self.required if name not in header.known_fields]

    def score_header(self, header: Header) -> tuple[int, int]:
        """Return a sort key that is greatest for the most likely header row."""
        return -len(self.find_missing(header)), len(header.known_fields)

    def validate_header(self, path: Path | str, header: Header, cells: Iterable[str]) -> None:
        """Raise for a missing or duplicate field. The message may quote `cells`."""
        for name in self.find_missing(header):
            found_names = [cell.strip() for cell in cells if normalize_name(cell)]
            raise MissingColumnError(path, name, self.aliases.get(name) or [name], found_names)
        for name in header.duplicate_fields:
            raise UnreadableInputError(path, f"two columns have the {name} header; rename one")
