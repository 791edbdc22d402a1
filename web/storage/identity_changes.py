"""Applies an index's removals and merges to the work file. The audit log is never changed."""

import json
import sqlite3
from collections.abc import Iterable
from typing import Any

from mercury.indexer.format.ledger import Ledger, RemovalList, read_ledger, read_removals
from mercury.indexer.reader.snapshot import Snapshot
from mercury.web.storage.corrections import delete_removed_corrections
from mercury.web.storage.database import Database

_TIER_ORDER = ("match", "possible", None)
_Row = list[Any]


def apply_identity_changes(database: Database, snapshot: Snapshot) -> None:
    """Idempotent, and one transaction."""
    ledger = read_ledger(snapshot.directory, snapshot.manifest)
    removals = read_removals(snapshot.directory, snapshot.manifest)
    has_changes = ledger.merges or ledger.successors or removals.owners
    if not has_changes and not database.fetch_rows("SELECT 1 FROM merges LIMIT 1"):
        return
    with database.begin_transaction() as connection:
        patient_ids = _list_patient_ids(connection)
        is_live = (snapshot.find_patients(patient_ids)[0] >= 0).tolist()
        live_ids = {each for each, live in zip(patient_ids, is_live, strict=True) if live}
        absent_ids = [each for each in patient_ids if each not in live_ids]
        editor = _WorkEditor(connection)
        editor.undo_merges(ledger, live_ids)
        removed_ids = {each for each in absent_ids if _is_removed(each, removals)}
        editor.apply_merges(ledger, (each for each in absent_ids if each not in removed_ids))
        editor.remove_patients(removed_ids)
        editor.renumber_queues()
        delete_removed_corrections(database, removals)


def _is_removed(patient_id: str, removals: RemovalList) -> bool:
    return bool(
        removals.find_owner("patient", patient_id) or removals.find_owner("predecessor", patient_id)
    )


def _list_patient_ids(connection: sqlite3.Connection) -> list[str]:
    query = """
        SELECT patient_id FROM queues UNION SELECT patient_id FROM decisions
        UNION SELECT patient_id FROM handles UNION SELECT patient_id FROM note_drafts
        UNION SELECT value FROM populations, json_each(patient_ids)
        UNION SELECT retired_id FROM merges UNION SELECT surviving_id FROM merges"""
    return [patient_id for (patient_id,) in connection.execute(query)]


class _WorkEditor:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._execute = connection.execute
        self._edited_queues: set[tuple[str, str]] = set()

    def remove_patients(self, patient_ids: set[str]) -> None:
        for patient_id in patient_ids:
            for cohort, queue, _, _, tier in self._take_queue_rows(patient_id):
                if queue == "cohort":
                    self._execute(
                        "UPDATE cohorts SET removed = removed + 1 WHERE id = ?", (cohort,)
                    )
                if queue == "non-members" or (queue, tier) == ("cohort", "match"):
                    self._execute(
                        "UPDATE samples SET frame = frame - 1 WHERE cohort = ? AND queue = ?",
                        (cohort, "members" if queue == "cohort" else queue),
                    )
            self._execute("DELETE FROM decisions WHERE patient_id = ?", (patient_id,))
        if not patient_ids:
            return
        listed = "(SELECT value FROM json_each(:ids))"
        for statement in (
            f"DELETE FROM note_drafts WHERE patient_id IN {listed}",
            f"DELETE FROM handles WHERE patient_id IN {listed}",
            f"DELETE FROM merges WHERE retired_id IN {listed} OR surviving_id IN {listed}",
            "UPDATE populations SET patient_ids = (SELECT json_group_array(value)"
            f" FROM json_each(patient_ids) WHERE value NOT IN {listed})",
        ):
            self._execute(statement, {"ids": json.dumps(sorted(patient_ids))})

    def apply_merges(self, ledger: Ledger, absent_ids: Iterable[str]) -> None:
        """Each merge is logged with the rows that it replaces, so that a rollback can undo it."""
        applied_ids = {each for (each,) in self._execute("SELECT retired_id FROM merges")}
        for retired_id in absent_ids:
            surviving_id = ledger.follow_successors(retired_id)
            if surviving_id == retired_id:
                continue
            if retired_id in applied_ids and not (
                retired_id in ledger.merges and self._has_rows(retired_id)
            ):
                continue
            entries = [*self._take_queue_rows(surviving_id), *self._take_queue_rows(retired_id)]
            decisions = [*self._take_decisions(surviving_id), *self._take_decisions(retired_id)]
            merged_decisions = _merge_decisions(decisions, surviving_id)
            self._insert_rows("queues", _merge_entries(entries, surviving_id))
            self._insert_rows("decisions", merged_decisions)
            self._execute(
                "UPDATE OR IGNORE note_drafts SET patient_id = ? WHERE patient_id = ?",
                (surviving_id, retired_id),
            )
            self._execute(
                "INSERT INTO merges VALUES (NULL, ?, ?, 1, ?)",
                (retired_id, surviving_id, json.dumps([entries, decisions, merged_decisions])),
            )

    def undo_merges(self, ledger: Ledger, live_ids: set[str]) -> None:
        """Undo the merges that the index no longer has. A decision made since stays where it is."""
        query = "SELECT id, retired_id, surviving_id, is_current, undo FROM merges ORDER BY id DESC"
        for number, retired_id, surviving_id, is_current, undo in self._execute(query).fetchall():
            is_live = retired_id in live_ids
            if not is_live or retired_id in ledger.successors:
                if is_current == is_live:  # the id has new reports of its own, or has lost them
                    self._execute(
                        "UPDATE merges SET is_current = ? WHERE id = ?", (not is_live, number)
                    )
                continue
            entries, decisions, merged_decisions = json.loads(undo)
            queues = {(cohort, queue) for cohort, queue, *_ in entries}
            later_entries = [
                row for row in self._take_queue_rows(surviving_id) if (row[0], row[1]) not in queues
            ]
            later_decisions = [
                row for row in self._take_decisions(surviving_id) if row not in merged_decisions
            ]
            self._insert_rows("queues", later_entries)
            for cohort, queue, position, *rest in entries:
                self._edited_queues.add((cohort, queue))
                query = "SELECT 1 FROM queues WHERE cohort = ? AND queue = ? AND position = ?"
                while self._execute(query, (cohort, queue, position)).fetchone():
                    position = (position + int(position) + 1) / 2  # renumbered afterwards
                self._insert_rows("queues", [[cohort, queue, position, *rest]])
            self._insert_rows("decisions", [*later_decisions, *decisions])
            self._execute("DELETE FROM merges WHERE id = ?", (number,))

    def renumber_queues(self) -> None:
        """Close the gaps in positions, and count each cohort's members again."""
        for key in sorted(self._edited_queues):
            rows = self._take_rows("queues", "cohort = ? AND queue = ?", *key)
            rows.sort(key=lambda row: row[2])
            self._insert_rows("queues", [[*key, n, *row[3:]] for n, row in enumerate(rows, 1)])
            if key[1] == "cohort":
                tiers = [row[4] for row in rows]
                self._execute(
                    "UPDATE cohorts SET matches = ?, possibles = ? WHERE id = ?",
                    (tiers.count("match"), tiers.count("possible"), key[0]),
                )

    def _has_rows(self, patient_id: str) -> bool:
        query = (
            "SELECT 1 FROM queues WHERE patient_id = :id"
            " UNION SELECT 1 FROM decisions WHERE patient_id = :id"
        )
        return bool(self._execute(query, {"id": patient_id}).fetchone())

    def _take_rows(self, table: str, condition: str, *values: str) -> list[_Row]:
        """Delete the rows that meet `condition`, and return them."""
        return list(
            map(list, self._execute(f"DELETE FROM {table} WHERE {condition} RETURNING *", values))
        )

    def _take_queue_rows(self, patient_id: str) -> list[_Row]:
        rows = self._take_rows("queues", "patient_id = ?", patient_id)
        self._edited_queues.update((row[0], row[1]) for row in rows)
        return rows

    def _take_decisions(self, patient_id: str) -> list[_Row]:
        return self._take_rows("decisions", "patient_id = ?", patient_id)

    def _insert_rows(self, table: str, rows: Iterable[_Row]) -> None:
        """Skips a row whose key exists or whose cohort, the first column, has been deleted."""
        for row in rows:
            self._execute(
                f"INSERT OR IGNORE INTO {table} SELECT {', '.join('?' * len(row))}"
                " WHERE EXISTS (SELECT 1 FROM cohorts WHERE id = ?)",
                (*row, row[0]),
            )


def _merge_entries(entries: list[_Row], patient_id: str) -> list[_Row]:
    """One entry per queue, with the earlier position and the higher tier."""
    merged: dict[tuple[str, str], _Row] = {}
    for cohort, queue, position, _, tier in entries:
        row = merged.setdefault((cohort, queue), [cohort, queue, position, patient_id, tier])
        row[2], row[4] = min(row[2], position), min(row[4], tier, key=_TIER_ORDER.index)
    return list(merged.values())


def _merge_decisions(decisions: list[_Row], patient_id: str) -> list[_Row]:
    """One decision per reviewer. Two that differ become `unsure`, which goes to adjudication."""
    merged: dict[tuple[str, str, int], _Row] = {}
    for cohort, _, reviewer, adjudication, decision, note, time in decisions:
        new_row = [cohort, patient_id, reviewer, adjudication, decision, note, time]
        row = merged.setdefault((cohort, reviewer, adjudication), new_row)
        notes = [row[5], note]
        if row[4] != decision:
            notes.insert(0, f"Two records were merged, decided {row[4]} and {decision}")
            row[4] = "unsure"
        row[5], row[6] = "; ".join(dict.fromkeys(filter(None, notes))), max(row[6], time)
    return list(merged.values())
