"""Study ids, shifted dates and capped ages, for exports that must not identify a patient."""

import datetime
import hmac
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from mercury.indexer.reader.snapshot import Snapshot
from mercury.schema.measurements import MEASUREMENTS

MAX_EXPORTED_AGE = 90  # stands for "90 or older", as under the HIPAA Safe Harbor method
_MAX_SHIFT_DAYS = 365


def make_study_id(snapshot: Snapshot, prefix: str, real_id: str) -> str:
    """The same in every export of an index, across rebuilds too."""
    secret = snapshot.manifest.secret.encode()
    return f"{prefix}-{hmac.digest(secret, f'{prefix}{real_id}'.encode(), 'sha256').hex()[:14]}"


@lru_cache(maxsize=16)
def _compute_shift_days(secret: str, study_id: str) -> int:
    digest = hmac.digest(secret.encode(), f"date shift:{study_id}".encode(), "sha256")
    return 1 + int.from_bytes(digest[:8]) % _MAX_SHIFT_DAYS


def cap_age_values(values: Mapping[str, Any]) -> dict[str, Any]:
    """A finding's [low, high] pairs by measurement, with those in years capped like an age."""
    return {
        name: [[min(bound, MAX_EXPORTED_AGE) for bound in pair] for pair in pairs]
        if MEASUREMENTS[name].unit.id == "y"
        else pairs
        for name, pairs in values.items()
    }


def deidentify_rows[Cell](
    snapshot: Snapshot, rows: Iterator[Sequence[Cell]]
) -> Iterator[Sequence[Cell]]:
    """Move each patient's dates 1 to 365 days back, and cap the column `age`.

    `rows` start with a header, and their first column is the study id.
    """
    header = next(rows)
    yield header
    for row in rows:
        cells: list[Any] = list(row)
        for index, cell in enumerate(cells):
            if isinstance(cell, datetime.date):
                shift_days = _compute_shift_days(snapshot.manifest.secret, cells[0])
                cells[index] = cell - datetime.timedelta(min(shift_days, cell.toordinal() - 1))
            elif header[index] == "age" and cell is not None:
                cells[index] = min(cell, MAX_EXPORTED_AGE)
        yield cells
