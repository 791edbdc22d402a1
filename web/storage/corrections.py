"""Reviewers' corrections to study variables. Each change is audited with the value it replaces.

A correction is keyed by its reports, so a merge of patients, or its rollback, needs no change here.
"""

import json

from mercury.errors import MercuryError
from mercury.indexer.format.ledger import RemovalList
from mercury.ranking.analysis.corrections import Correction
from mercury.ranking.analysis.table import VariableTable
from mercury.ranking.analysis.variables import CellValue
from mercury.web.storage import audit
from mercury.web.storage.database import Database, get_timestamp
from mercury.web.storage.reviews import MAX_NOTE_LENGTH

WITHDRAW = "withdraw"  # in place of a value: delete the correction


def load_corrections(database: Database, variable_key: str) -> list[Correction]:
    """The oldest first."""
    query = "SELECT * FROM corrections WHERE variable = ? ORDER BY rowid"
    return [
        Correction(variable_key, json.loads(report_ids), patient_id, json.loads(value), *rest)
        for _, report_ids, patient_id, value, *rest in database.fetch_rows(query, variable_key)
    ]


def store_correction(
    database: Database,
    user: str,
    table: VariableTable,
    row_id: str,
    name: str,
    value: CellValue,
    note: str = "",
) -> None:
    """Replace the cell's correction. `value` may be WITHDRAW."""
    if len(note) > MAX_NOTE_LENGTH:
        raise MercuryError(f"the note is over {MAX_NOTE_LENGTH:,} characters; shorten it")
    variable, header = table.get_column(name).variable, table.rows.get_header(row_id)
    cell, key = table.get_cell(row_id, name), (variable.key, json.dumps(sorted(header.report_ids)))
    with database.begin_transaction() as connection:
        query = "DELETE FROM corrections WHERE variable = ? AND report_ids = ?"
        deleted_count = connection.execute(query, key).rowcount
        if value != WITHDRAW:
            value = variable.decode_value(variable.encode_value(value))
            connection.execute(
                "INSERT INTO corrections VALUES (?, ?, ?, ?, ?, ?, ?)",
                (*key, header.patient_id, json.dumps(value), user, note.strip(), get_timestamp()),
            )
        elif not deleted_count:
            raise MercuryError("no correction of exactly this cell's reports can be withdrawn")
        audit.record_event(
            *(database, user, "correct", [header.patient_id]),
            variable=variable.reading,
            reports=header.report_ids,
            value=value,
            previous=cell.value,
            mercury=cell.mercury_value,
            index=table.cohort.index_version,
        )


def delete_removed_corrections(database: Database, removals: RemovalList) -> None:
    """Those of a removed patient, and those that cover a removed report."""
    query = "SELECT rowid, patient_id, report_ids FROM corrections"
    with database.begin_transaction() as connection:
        for number, patient_id, report_ids in connection.execute(query).fetchall():
            owners = (removals.find_owner("report", each) for each in json.loads(report_ids))
            if removals.find_owner("patient", patient_id) or any(owners):
                connection.execute("DELETE FROM corrections WHERE rowid = ?", (number,))
