"""Units of measurement, from `data/units.tsv`."""

from dataclasses import dataclass

from mercury.schema.tables import read_schema_table, split_wordings


@dataclass(frozen=True)
class Unit:
    id: str
    dimension: str
    factor: float  # to the base unit of its dimension
    wordings: tuple[str, ...]  # normalised tokens, joined by single spaces

    def convert_to(self, target: Unit, value: float) -> float:
        """`target` must have the same dimension."""
        return value * self.factor / target.factor


UNITS = {
    row["id"]: Unit(
        row["id"], row["dimension"], float(row["factor"]), split_wordings(row["wordings"])
    )
    for row in read_schema_table("units")
}
UNIT_BY_WORDING = {wording: unit for unit in UNITS.values() for wording in unit.wordings}
