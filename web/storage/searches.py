"""Opaque ids for searches and patients, so that URLs and browser history reveal nothing.

A stored search is immutable: an edit creates another, so the browser's Back button undoes it.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass

import msgspec

from mercury.query.criteria import Criteria
from mercury.web.storage.database import Database, NotFoundError


@dataclass
class StoredSearch:
    id: str
    criteria: Criteria
    edited: bool  # the criteria differ from the parsed question


def store_population(database: Database, patient_ids: list[str]) -> str:
    """Return its id. A population can be megabytes, so equal ones are stored once."""
    text = json.dumps(patient_ids)
    population_id = database.make_opaque_id("population", text)
    with database.begin_transaction() as connection:
        connection.execute(
            "INSERT INTO populations VALUES (?, ?) ON CONFLICT DO UPDATE SET"
            " patient_ids = excluded.patient_ids WHERE patient_ids != excluded.patient_ids",
            (population_id, text),
        )
    return population_id


def store_search(database: Database, criteria: Criteria, edited: bool = False) -> StoredSearch:
    text = msgspec.structs.replace(criteria, population=None).to_json()
    with database.begin_transaction() as connection:
        population = (
            None if criteria.population is None else store_population(database, criteria.population)
        )
        search_id = database.make_opaque_id("search", f"{edited} {population} {text}")
        connection.execute(
            "INSERT OR IGNORE INTO searches VALUES (?, ?, ?, ?)",
            (search_id, text, population, edited),
        )
    return StoredSearch(search_id, criteria, edited)


def find_search(database: Database, search_id: str) -> StoredSearch:
    for text, patient_ids, edited in database.fetch_rows(
        "SELECT criteria, patient_ids, edited FROM searches"
        " LEFT JOIN populations ON population = populations.id WHERE searches.id = ?",
        search_id,
    ):
        criteria = Criteria.from_json(text)
        criteria.population = patient_ids and follow_merges(database, json.loads(patient_ids))
        return StoredSearch(search_id, criteria, bool(edited))
    raise NotFoundError("there is no such search; ask the question again")


def follow_merges(database: Database, patient_ids: list[str]) -> list[str]:
    """`patient_ids` as the index now knows them, without repeats."""
    query = "SELECT retired_id, surviving_id FROM merges WHERE is_current ORDER BY id DESC"
    surviving_ids: dict[str, str] = {}
    for retired_id, surviving_id in database.fetch_rows(query):
        surviving_ids.setdefault(retired_id, surviving_ids.get(surviving_id, surviving_id))
    return list(dict.fromkeys(surviving_ids.get(each, each) for each in patient_ids))


def get_patient_handle(database: Database, patient_id: str) -> str:
    return database.make_opaque_id("patient", patient_id)


def store_handles(database: Database, patient_ids: Iterable[str]) -> None:
    with database.begin_transaction() as connection:
        connection.executemany(
            "INSERT OR IGNORE INTO handles VALUES (?, ?)",
            ((get_patient_handle(database, patient_id), patient_id) for patient_id in patient_ids),
        )


def find_patient(database: Database, handle: str) -> str:
    for (patient_id,) in database.fetch_rows("SELECT patient_id FROM handles WHERE id = ?", handle):
        return follow_merges(database, [patient_id])[0]
    raise NotFoundError("this link names no patient; open the patient from a search")
