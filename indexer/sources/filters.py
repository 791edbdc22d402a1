"""The --filter option: conditions on a record's columns."""

import fnmatch
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from mercury.tables.header import normalize_name


class RecordFilter:
    """A record must match one of the patterns for each column, and none of those after !=."""

    def __init__(self, filters: Sequence[str]) -> None:
        self._patterns: dict[tuple[str, bool], list[re.Pattern[str]]] = defaultdict(list)
        self.missing_columns: dict[str, str] = {}  # key -> name, until a record has that column
        self.has_records = False
        for text in filters:
            name, _, pattern = text.partition("=")
            expression = re.compile(fnmatch.translate(pattern.strip()), re.IGNORECASE)
            self._patterns[normalize_name(name), name.endswith("!")].append(expression)
            self.missing_columns[normalize_name(name)] = name.strip("! ")

    def is_match(self, cells: Mapping[str, str], column_names: Mapping[str, str]) -> bool:
        """`column_names` gives the header, as written, of each field in `cells`."""
        if not self._patterns:
            return True
        self.has_records = True
        values = {normalize_name(name): cell.strip() for name, cell in cells.items()}
        values |= {
            normalize_name(name): cells.get(field, "").strip()
            for field, name in column_names.items()
        }
        for key in self.missing_columns.keys() & values.keys():
            del self.missing_columns[key]
        return all(
            any(pattern.match(values.get(key, "")) for pattern in patterns) != is_negated
            for (key, is_negated), patterns in self._patterns.items()
        )
