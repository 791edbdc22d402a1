"""Reads the stored reports of a format 1 index, which is all that its migration needs."""

import heapq
import json
from collections.abc import Iterator
from compression import zstd
from pathlib import Path

import msgspec
import numpy as np

from mercury.arrays import Array
from mercury.indexer.format.array_file import Arrays, map_file
from mercury.indexer.format.documents import Document
from mercury.indexer.format.manifest import Manifest

# report_id, patient_id, text, day, age, sex, metadata, tags
_Row = tuple[str, str, str, int, float | None, str | None, dict[str, str], bytes | None]
_decode_block = msgspec.msgpack.Decoder(list[_Row]).decode


def read_documents(directory: Path, manifest: Manifest) -> tuple[Iterator[Document], int]:
    """The live documents in segment order, without annotations, and their count."""
    streams, total = [], 0
    for files in manifest.segments:
        arrays = _read_arrays(directory / files.arrays.name)
        dead = _read_arrays(directory / files.dead.name)["dead"] if files.dead else np.zeros(0, int)
        is_live = ~np.isin(arrays["report_patient"], dead)
        streams.append(_iter_segment(arrays, is_live))
        total += int(is_live.sum())
    return heapq.merge(*streams, key=lambda document: document.order), total


def _read_arrays(path: Path) -> Arrays:
    """A format 1 file is the arrays, a JSON directory, and that directory's length in 8 bytes."""
    data = map_file(path)
    directory = json.loads(data[-8 - int.from_bytes(data[-8:], "little") : -8])
    return {
        name: np.frombuffer(data, dtype, length, offset)
        for name, (dtype, offset, length) in directory.items()
    }


def _iter_segment(arrays: Arrays, is_live: Array) -> Iterator[Document]:
    blocks = np.split(arrays["blocks"], arrays["block_offsets"][1:-1])
    rows = (row for block in blocks for row in _decode_block(zstd.decompress(block.tobytes())))
    for row, live in zip(rows, is_live.tolist(), strict=True):
        if live:
            yield Document(*row[:7])
