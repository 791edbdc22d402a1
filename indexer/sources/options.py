"""User options for reading sources."""

import codecs
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from mercury.errors import MercuryError

DateOrder = Literal["dmy", "mdy"]
# Fields that describe a record's version, identity or kind. Their columns are also metadata.
CONTEXT_FIELDS = (
    *("status", "version_time", "version", "deleted", "addendum", "addendum_to", "replaces"),
    *("merged_into", "patient_namespace", "report_namespace", "start_time", "note_type"),
)
FIELDS = (
    *("report_id", "patient_id", "text", "date", "age", "sex", "birth_date", "line", "file"),
    *CONTEXT_FIELDS,
)


@dataclass(frozen=True)
class SourceOptions:
    """Every default means "not given", and no field holds a secret: the index stores them."""

    # field -> column name; "" disables it
    columns: Mapping[str, str] = field(default_factory=dict)
    date_order: DateOrder | None = None
    patients: Path | None = None  # a side table of report-to-patient links or demographics
    encoding: str | None = None
    keep_columns: Sequence[str] = ()  # stored although they name a person
    eeg_only: bool = False
    filters: Sequence[str] = ()  # COLUMN=PATTERN or COLUMN!=PATTERN
    query: str | None = None  # SQL, for a source that is a database URL
    incremental: str | None = None  # the query's column whose value only grows
    cursors: Mapping[str, str] = field(default_factory=dict)  # source -> SourceCursor.value

    def __post_init__(self) -> None:
        for name in self.columns:
            if name not in FIELDS:
                raise MercuryError(f"--column has no field {name!r}; use {', '.join(FIELDS)}")
        if self.date_order not in ("dmy", "mdy", None):
            raise MercuryError("--date-order is dmy (day first) or mdy (month first)")
        for text in self.filters:
            if not text.partition("=")[0].strip("! ") or "=" not in text:
                raise MercuryError(f"--filter {text!r} is not COLUMN=PATTERN or COLUMN!=PATTERN")
        try:
            "".encode(codecs.lookup(self.encoding or "utf-8").name)
        except LookupError:
            raise MercuryError(
                f"--encoding {self.encoding!r} is unknown; give a name such as utf-8 or cp1250"
            ) from None
