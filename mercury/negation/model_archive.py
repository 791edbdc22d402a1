"""The model file format: a NumPy archive of plain arrays and one JSON record. No pickle."""

import io
import json
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mercury.arrays import Array
from mercury.errors import MercuryError

ARCHIVE_MAGIC = b"PK"
_FORMAT_VERSION = 1


@dataclass(frozen=True)
class SavedModel:
    values: dict[str, Any] = field(default_factory=dict)  # JSON-serializable
    arrays: dict[str, Array] = field(default_factory=dict)


def serialize_model(method: str, saved: SavedModel) -> bytes:
    record = json.dumps({"format": _FORMAT_VERSION, "method": method, "values": saved.values})
    archive = io.BytesIO()
    arrays = {"record": np.frombuffer(record.encode(), np.uint8), **saved.arrays}
    np.savez_compressed(archive, allow_pickle=False, **arrays)
    return archive.getvalue()


def deserialize_model(model: bytes) -> tuple[str, SavedModel]:
    with np.load(io.BytesIO(model), allow_pickle=False) as archive:
        arrays = dict(archive)
    record = json.loads(arrays.pop("record").tobytes())
    if record["format"] != _FORMAT_VERSION:
        raise MercuryError(
            f"the model has format {record['format']}, and this Mercury reads format"
            f" {_FORMAT_VERSION}; train it again"
        )
    return record["method"], SavedModel(record["values"], arrays)
