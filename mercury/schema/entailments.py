"""Statements that follow from others, from `data/entailments.tsv`.

A row with an `attribute` also applies to the descendants of its `concept`.
"""

from typing import NamedTuple

from mercury.schema.tables import read_schema_table


class Entailment(NamedTuple):
    concept: str
    assertion: str
    attribute: str
    entails: str
    entailed_assertion: str


ENTAILMENTS = [Entailment(**row) for row in read_schema_table("entailments")]
