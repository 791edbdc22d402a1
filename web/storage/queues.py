"""Review queues: the whole cohort, and two random samples."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from mercury.errors import MercuryError
from mercury.web.storage.cohorts import SavedCohort
from mercury.web.storage.database import Database
from mercury.web.storage.statistics import draw_random_sample

SampleName = Literal["members", "non-members"]
QUEUES = {
    "cohort": "Whole cohort",
    "members": "Sample of members",
    "non-members": "Sample of non-members",
    "adjudication": "Adjudication",
}
MAX_SAMPLE_SIZE = 10_000
MAX_SEED = 10**9


@dataclass
class QueueEntry:
    position: int  # from 1
    patient_id: str
    tier: str | None  # when saved


@dataclass
class Sample:
    seed: int
    frame: int  # size of the sampling frame
    index_version: str
    size: int


def list_entries(
    database: Database, saved: SavedCohort, queue: str, after: int = 0, limit: int = -1
) -> list[QueueEntry]:
    rows = database.fetch_rows(
        "SELECT position, patient_id, tier FROM queues"
        " WHERE cohort = ? AND queue = ? AND position > ? ORDER BY position LIMIT ?",
        *(saved.id, queue, after, limit),
    )
    return [QueueEntry(*row) for row in rows]


def count_entries(database: Database, saved: SavedCohort, queue: str) -> int:
    query = "SELECT max(position) FROM queues WHERE cohort = ? AND queue = ?"
    return database.fetch_rows(query, saved.id, queue)[0][0] or 0


def find_queued_tiers(
    database: Database, saved: SavedCohort, patient_ids: Iterable[str]
) -> dict[str, str | None]:
    """The saved tier of each of `patient_ids` who is in some queue."""
    return dict(
        database.fetch_rows(
            "SELECT patient_id, tier FROM queues"
            " WHERE cohort = ? AND patient_id IN (SELECT value FROM json_each(?))",
            *(saved.id, json.dumps(list(patient_ids))),
        )
    )


def load_samples(database: Database, saved: SavedCohort) -> dict[str, Sample]:
    rows = database.fetch_rows(
        "SELECT queue, seed, frame, index_version FROM samples WHERE cohort = ?", saved.id
    )
    return {
        queue: Sample(seed, frame, version, count_entries(database, saved, queue))
        for queue, seed, frame, version in rows
    }


def draw_sample(
    database: Database,
    saved: SavedCohort,
    queue: SampleName,
    frame: dict[str, str | None],
    size: int,
    seed: int,
    version: str,
) -> Sample:
    """Draw or extend a sample of `frame`, which maps patient ids to saved tiers.

    Redrawing is refused, because it would bias the estimate.
    """
    if not frame:
        raise MercuryError(f"this cohort has no {queue} to sample")
    drawn = draw_random_sample(frame, size, seed)
    with database.begin_transaction() as connection:
        if existing := load_samples(database, saved).get(queue):
            if seed != existing.seed or len(drawn) < existing.size:
                raise MercuryError(
                    f"this sample has {existing.size:,} patients with seed {existing.seed};"
                    " it can only grow, with the same seed"
                )
            sampled_ids = [entry.patient_id for entry in list_entries(database, saved, queue)]
            if drawn[: len(sampled_ids)] != sampled_ids:
                raise MercuryError(
                    "patients have been removed or merged since this sample was drawn, so it"
                    " cannot grow; save the cohort again to draw another"
                )
        connection.execute(
            "INSERT OR IGNORE INTO samples VALUES (?, ?, ?, ?, ?)",
            (saved.id, queue, seed, len(frame), version),
        )
        connection.executemany(
            "INSERT OR IGNORE INTO queues VALUES (?, ?, ?, ?, ?)",
            (
                (saved.id, queue, n, patient_id, frame[patient_id])
                for n, patient_id in enumerate(drawn, 1)
            ),
        )
    return load_samples(database, saved)[queue]
