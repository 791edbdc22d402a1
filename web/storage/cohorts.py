"""Saved cohorts: the criteria, the members and the index version, fixed when saved."""

import json
import secrets
from dataclasses import astuple, dataclass

import msgspec

from mercury.errors import MercuryError
from mercury.ranking.cohort import Cohort
from mercury.ranking.explain.attrition import Study
from mercury.web.storage.database import Database, NotFoundError, get_timestamp
from mercury.web.storage.searches import follow_merges, store_population

MAX_NAME_LENGTH = 120


@dataclass
class SavedCohort:
    id: str
    name: str
    search: str
    saved_by: str
    saved: str
    index_version: str
    matches: int
    possibles: int
    removed: int = 0  # members who have since been removed; the other counts omit them


@dataclass
class Change:
    patient_id: str
    then: str | None  # the tier; None outside both
    now: str | None


@dataclass
class Changes:
    """`entered` and `left` refer to the `match` tier."""

    index_version: str
    counts: dict[str, int]
    entered: list[Change]
    left: list[Change]
    possible: list[Change]  # moved between `possible` and outside


def get_tiers(cohort: Cohort) -> dict[str, str]:
    return dict(zip(cohort.patient_ids.tolist(), cohort.tiers.tolist(), strict=True))


def save_cohort(
    database: Database, name: str, search_id: str, user: str, cohort: Cohort, population: list[str]
) -> SavedCohort:
    """`cohort` lists every match and possible patient; `population` all who were searched."""
    name = " ".join(name.split())
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise MercuryError(f"give the cohort a name of 1 to {MAX_NAME_LENGTH} characters")
    saved = SavedCohort(
        *(secrets.token_hex(8), name, search_id, user, get_timestamp(), cohort.index_version),
        *(cohort.counts["match"], cohort.counts["possible"]),
    )
    with database.begin_transaction() as connection:
        connection.execute("INSERT INTO cohorts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", astuple(saved))
        connection.executemany(
            "INSERT INTO queues VALUES (?, 'cohort', ?, ?, ?)",
            ((saved.id, rank, *member) for rank, member in enumerate(get_tiers(cohort).items(), 1)),
        )
        connection.execute(
            "INSERT INTO cohort_snapshots VALUES (?, ?, ?)",
            (
                saved.id,
                store_population(database, population),
                msgspec.json.encode(cohort.study).decode(),
            ),
        )
    return saved


def list_cohorts(database: Database) -> list[SavedCohort]:
    return [
        SavedCohort(*row)
        for row in database.fetch_rows("SELECT * FROM cohorts ORDER BY rowid DESC")
    ]


def find_cohort(database: Database, cohort_id: str) -> SavedCohort:
    for row in database.fetch_rows("SELECT * FROM cohorts WHERE id = ?", cohort_id):
        return SavedCohort(*row)
    raise NotFoundError("there is no such saved cohort; it may have been deleted")


def delete_cohort(database: Database, saved: SavedCohort) -> None:
    with database.begin_transaction() as connection:
        connection.execute("DELETE FROM cohorts WHERE id = ?", (saved.id,))


def load_members(database: Database, saved: SavedCohort) -> dict[str, str]:
    """Each member's tier, in rank order."""
    return dict(
        database.fetch_rows(
            "SELECT patient_id, tier FROM queues WHERE cohort = ? AND queue = 'cohort'"
            " ORDER BY position",
            saved.id,
        )
    )


def load_population(database: Database, saved: SavedCohort) -> list[str] | None:
    """The patients who were searched when saving; None if format 1 saved the cohort."""
    rows = database.fetch_rows(
        "SELECT patient_ids FROM cohort_snapshots JOIN populations ON population = id"
        " WHERE cohort = ?",
        saved.id,
    )
    return follow_merges(database, json.loads(rows[0][0])) if rows else None


def load_study(database: Database, saved: SavedCohort) -> Study | None:
    """The counts when saving; None if format 1 saved the cohort."""
    rows = database.fetch_rows("SELECT study FROM cohort_snapshots WHERE cohort = ?", saved.id)
    return msgspec.json.decode(rows[0][0], type=Study) if rows else None


def load_non_members(database: Database, saved: SavedCohort) -> set[str] | None:
    """The patients of `load_population` who were not in the `match` tier."""
    if (population := load_population(database, saved)) is None:
        return None
    tiers = load_members(database, saved)
    return {patient_id for patient_id in population if tiers.get(patient_id) != "match"}


def compare_members(database: Database, saved: SavedCohort, cohort: Cohort) -> Changes:
    saved_tiers, current_tiers = load_members(database, saved), get_tiers(cohort)
    moved = [
        Change(patient_id, saved_tiers.get(patient_id), current_tiers.get(patient_id))
        for patient_id in current_tiers | saved_tiers
        if saved_tiers.get(patient_id) != current_tiers.get(patient_id)
    ]
    return Changes(
        cohort.index_version,
        cohort.counts,
        [change for change in moved if change.now == "match"],
        [change for change in moved if change.then == "match"],
        [change for change in moved if "match" not in (change.then, change.now)],
    )
