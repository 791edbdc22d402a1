"""The concepts that rules treat specially, from `data/concept_flags.tsv`.

A flag holds for the concepts that its row lists, and for their descendants.
"""

from mercury.schema.tables import read_schema_table, split_wordings

CONCEPT_FLAGS = {
    row["flag"]: split_wordings(row["concepts"]) for row in read_schema_table("concept_flags")
}
