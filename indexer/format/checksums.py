"""Checksums of stored data, and the error that a mismatch raises."""

from collections.abc import Buffer
from pathlib import Path

import xxhash

from mercury.errors import MercuryError

CHECKSUM_BYTES = 8


class DamagedIndexError(MercuryError):
    def __init__(self, path: Path | str) -> None:
        super().__init__(path)
        self.path = path

    def __str__(self) -> str:
        return f"{self.path} is damaged or missing; restore it, or index the sources with --rebuild"


def compute_checksum(data: Buffer) -> bytes:
    return xxhash.xxh3_64_digest(data)
