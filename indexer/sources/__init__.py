"""Readers that convert hospital exports to reports."""

from mercury.indexer.sources.options import SourceOptions
from mercury.indexer.sources.reading import (
    Source,
    get_source_name,
    parse_source,
    read_records,
    read_sources,
)

__all__ = [
    "Source",
    "SourceOptions",
    "get_source_name",
    "parse_source",
    "read_records",
    "read_sources",
]
