"""Parquet files."""

import io
import itertools
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from mercury.indexer.sources.extras import require_extra
from mercury.indexer.sources.records import Record
from mercury.tables.errors import (
    TruncatedInputError,
    UnreadableInputError,
    translate_os_errors,
    translate_parse_errors,
)
from mercury.tables.input_file import InputFile

_SIGNATURE = b"PAR1"
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
MAX_ROW_GROUP_BYTES = 8_000_000_000  # bytes, unpacked
_BATCH_ROWS = 256  # rows


def read_parquet_records(file: InputFile) -> Iterator[Record]:
    with require_extra("formats", "Parquet"):
        import pyarrow.parquet

    partition_values, row_number = _parse_partitions(file), 0
    # Pass a file object, because Arrow interprets some path strings as remote URIs.
    with (
        translate_os_errors(file.name),
        file.open() as stream,
        translate_parse_errors(file.name, "a Parquet file"),
    ):
        if stream.read(4) == _SIGNATURE:
            stream.seek(-4, io.SEEK_END)
            if stream.read(4) != _SIGNATURE:
                raise TruncatedInputError(file.name, "its Parquet footer is missing")
        table = pyarrow.parquet.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
        for group in range(table.num_row_groups):
            if table.metadata.row_group(group).total_byte_size > MAX_ROW_GROUP_BYTES:
                reason = f"a row group is over {MAX_ROW_GROUP_BYTES:,} bytes; export smaller groups"
                raise UnreadableInputError(file.name, reason)
            for batch in table.iter_batches(_BATCH_ROWS, row_groups=[group], use_threads=False):
                for record in batch.to_pylist():
                    row_number += 1
                    yield f"{file.name}, row {row_number}", partition_values | record


def _parse_partitions(file: InputFile) -> dict[str, str]:
    """The columns that Hive-style partitioning keeps in directory names, such as site=north."""
    names = (parent.name for parent in Path(file.path).absolute().parents)
    pairs = (name.split("=", 1) for name in itertools.takewhile(lambda name: "=" in name, names))
    return {
        unquote(key): "" if value == _NULL_PARTITION else unquote(value) for key, value in pairs
    }
