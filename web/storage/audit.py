"""The audit log of searches, views and exports."""

import datetime
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from mercury.web.storage.database import Database, get_timestamp

_BATCH_SIZE = 200


@dataclass
class Event:
    number: int
    time: str  # UTC
    user: str
    action: str
    details: dict[str, Any]
    patient_ids: list[str]  # those shown or exported


def record_event(
    database: Database, user: str, action: str, patient_ids: Sequence[str] = (), **details: object
) -> None:
    with database.begin_transaction() as connection:
        connection.execute(
            "INSERT INTO audit VALUES (NULL, ?, ?, ?, ?, ?)",
            (get_timestamp(), user, action, json.dumps(details), json.dumps(list(patient_ids))),
        )


def iterate_events(
    database: Database,
    user: str | None = None,
    since: datetime.date | None = None,
    patient_id: str | None = None,
) -> Iterator[Event]:
    """Yield events oldest first, in batches, so that a slow reader never blocks the server."""
    last_id, aliases = 0, {patient_id}
    for retired_id, surviving_id in database.fetch_rows(
        "SELECT retired_id, surviving_id FROM merges ORDER BY id DESC"
    ):
        if surviving_id in aliases:
            aliases.add(retired_id)
    while rows := database.fetch_rows(
        "SELECT * FROM audit WHERE id > ? AND user = coalesce(?, user) AND time >= ?"
        " ORDER BY id LIMIT ?",
        *(last_id, user, str(since or ""), _BATCH_SIZE),
    ):
        for last_id, time, event_user, action, details, patient_ids in rows:
            event = Event(
                last_id, time, event_user, action, json.loads(details), json.loads(patient_ids)
            )
            covers_all_patients = event.details.get("all_patients")
            if (
                patient_id is None
                or covers_all_patients
                or not aliases.isdisjoint(event.patient_ids)
            ):
                yield event


def list_recent_searches(database: Database, user: str, limit: int) -> list[str]:
    """The id of the latest search for each of the user's recent questions."""
    search_by_question: dict[str, str] = {}
    for (text,) in database.fetch_rows(
        "SELECT details FROM audit WHERE user = ? AND action = 'search' ORDER BY id DESC LIMIT ?",
        *(user, _BATCH_SIZE),
    ):
        details = json.loads(text)
        if details["question"] and len(search_by_question) < limit:
            search_by_question.setdefault(details["question"], details["search"])
    return list(search_by_question.values())
