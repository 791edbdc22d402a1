"""Converts keyed records (JSON, Parquet, data frames) to rows."""

import functools
import itertools
from collections.abc import Iterable, Iterator, Mapping

from mercury.tables.cells import format_cell
from mercury.tables.header import ColumnSchema, MissingColumnError
from mercury.tables.table import Row

Record = tuple[str, object]  # (location, mapping or RecordError)
_SCHEMA_SAMPLE_SIZE = 100  # a field missing from this many records is a missing column


class RecordError(str):
    """The error message for a record that could not be parsed."""


def convert_records_to_rows(
    records: Iterable[Record], columns: ColumnSchema, source: str
) -> Iterator[Row]:
    get_header = functools.lru_cache(maxsize=256)(
        lambda keys: columns.parse_header(list(map(str, keys)))
    )
    records = iter(records)
    sample = list(itertools.islice(records, _SCHEMA_SAMPLE_SIZE))
    keys = list({str(key): None for _, r in sample if isinstance(r, Mapping) for key in r})
    if keys:
        for name in columns.find_missing(columns.parse_header(keys)):
            raise MissingColumnError(source, name, columns.aliases[name] or [name], keys)
    essential_fields = [
        name for name in columns.required if name in ("report_id", "patient_id", "text")
    ]

    for location, record in itertools.chain(sample, records):
        if type(record) is not dict and not isinstance(record, Mapping):
            reason = (
                record if isinstance(record, RecordError) else "not an object with named fields"
            )
            yield Row(location, {}, str(reason))
            continue
        header, values = get_header(tuple(record)), list(record.values())
        try:
            cells = {
                name: value if type(value := values[index]) is str else format_cell(value)
                for name, index in header.column_indexes.items()
            }
        except RecursionError, TypeError, ValueError:
            yield Row(
                location, {}, "a field is nested too deeply, or is not plain data; flatten it"
            )
            continue
        error_message = (
            f"two fields are named {header.duplicate_fields[0]}; keep one"
            if header.duplicate_fields
            else ""
        )
        for name in essential_fields:
            if name not in cells:
                error_message = f"there is no {name}; add it, or name it with --column {name}=NAME"
            elif isinstance(values[header.column_indexes[name]], (dict, list, bool)):
                error_message = f"the {name} is neither text nor a number; flatten it"
        yield Row(location, cells, error_message, header=header)
