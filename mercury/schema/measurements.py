"""The numeric properties of findings and reports, from `data/measurements.tsv`.

A measurement whose concept type is `measure` describes the whole report, and is carried by a
mention of the lexicon concept of the same name.
"""

from dataclasses import dataclass
from typing import NamedTuple

from mercury.schema.tables import read_schema_table, split_wordings
from mercury.schema.units import UNITS, Unit


@dataclass(frozen=True)
class Measurement:
    id: str
    unit: Unit
    concept_types: tuple[str, ...]
    is_single: bool  # one value per finding, so a value outside a range rules that range out
    wordings: tuple[str, ...]


class Value(NamedTuple):
    """One observation, in its measurement's unit. `low` equals `high` for an exact value."""

    measurement: str
    low: float
    high: float


MEASUREMENTS = {
    row["id"]: Measurement(
        row["id"],
        UNITS[row["unit"]],
        tuple(row["concept_types"].split()),
        row["single"] == "yes",
        split_wordings(row["wordings"]),
    )
    for row in read_schema_table("measurements")
}
