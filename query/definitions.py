"""Named definitions: questions, or scores over questions, that other questions can name."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from mercury.errors import MercuryError
from mercury.query.lexing.patterns import read_rows
from mercury.schema.measurements import MEASUREMENTS
from mercury.tables import read_table
from mercury.text.lexicon.matcher import make_term_key

COLUMNS = ("name", "terms", "points", "question", "source")
MAX_POINTS = 1000
SAVED_BY = "Saved by "  # starts the `source` of a definition that a user saved in the browser


@dataclass(eq=False)
class Definition:
    """Met if any item is; or, where the items have points, a score."""

    name: str
    terms: list[str] = field(default_factory=list)
    items: list[tuple[str, int | None]] = field(default_factory=list)  # question, points
    source: str = ""

    @property
    def is_score(self) -> bool:
        return self.items[0][1] is not None

    @property
    def stated_measure(self) -> str | None:
        """The schema's measure for this score as reports state it, if it has one."""
        name = f"stated {self.name} score"
        return name if name in MEASUREMENTS else None


class Definitions:
    """A definition in a later table replaces one of the same name, and takes over its terms."""

    def __init__(self, *tables: Iterable[Mapping[str, str]]) -> None:
        self.by_name: dict[str, Definition] = {}
        for table in tables:
            for key, definition in _group_rows(table).items():
                if replaced := self.by_name.pop(key, None):
                    definition.terms += replaced.terms
                self.by_name[key] = definition
        self._by_term = {
            make_term_key(term): definition
            for definition in self.by_name.values()
            for term in (definition.name, *definition.terms)
        }
        self._first_words = {key[0] for key in self._by_term if key}
        self._max_term_words = max(map(len, self._by_term), default=0)

    def match_term(self, folded_words: Sequence[str], index: int) -> tuple[int, Definition] | None:
        """(stop, definition) of the longest term at `index`."""
        if folded_words[index] in self._first_words:
            for stop in range(min(index + self._max_term_words + 1, len(folded_words)), index, -1):
                key = tuple(word for word in folded_words[index:stop] if word != "/")
                if key in self._by_term and folded_words[stop - 1] != "/":
                    return stop, self._by_term[key]
        return None


def _group_rows(rows: Iterable[Mapping[str, str]]) -> dict[str, Definition]:
    definitions: dict[str, Definition] = {}
    for row in rows:
        name, terms, points, question, source = (row.get(c, "").strip() for c in COLUMNS)
        if not make_term_key(name) or not question:
            raise MercuryError(
                f"definitions: the row '{name or question}' needs a name and a question"
            )
        points = points.removesuffix(".0")  # as data frames write a column with blanks
        if points and not (points.isdecimal() and 1 <= int(points) <= MAX_POINTS):
            raise MercuryError(
                f"definitions: '{name}' has points '{points}'; give a whole number from 1 to "
                f"{MAX_POINTS}"
            )
        definition = definitions.setdefault(name.lower(), Definition(name))
        definition.terms += [term.strip() for term in terms.split(";") if term.strip()]
        definition.items.append((question, int(points) if points else None))
        definition.source = definition.source or source
        if definition.is_score != bool(points):
            raise MercuryError(f"definitions: give points to all rows of '{name}', or to none")
    return definitions


def read_definitions(path: Path) -> list[dict[str, str]]:
    """The rows of a user's table."""
    spellings = {column: [column] for column in COLUMNS} | {"terms": ["terms", "synonyms"]}
    rows = read_table(path, spellings, required=["name", "question"])
    return [{column: cells.get(column, "").strip() for column in COLUMNS} for _, cells in rows]


def load_definitions(own_rows: Sequence[Mapping[str, str]] = ()) -> Definitions:
    """The built-in definitions, extended by `own_rows`. Equal rows give the same object."""
    return _build_definitions(tuple(tuple(row.items()) for row in own_rows))


@lru_cache(maxsize=4)
def _build_definitions(own_rows: tuple[tuple[tuple[str, str], ...], ...]) -> Definitions:
    return Definitions(read_rows("definitions.tsv"), map(dict, own_rows))
