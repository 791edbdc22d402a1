"""Combines a job's options with those that the index remembers for each source."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from mercury.indexer.format.checksums import DamagedIndexError
from mercury.indexer.format.ledger import SourceState, read_ledger
from mercury.indexer.format.manifest import has_published, read_manifest
from mercury.indexer.sources import Source, SourceOptions, get_source_name
from mercury.indexer.sources.containers import STANDARD_INPUT
from mercury.indexer.writer.commit import read_recovery_file

Keywords = dict[str, Any]  # the options that differ from their defaults, as plain data
_DATABASE_KEYWORDS = ("query", "incremental")


@dataclass
class RecalledOptions:
    combined: SourceOptions  # of all the sources together, for the side tables that they share
    by_source: dict[str, SourceOptions] = field(default_factory=dict)
    namespaces: dict[str, str] = field(default_factory=dict)
    later_wins: bool = False
    to_remember: dict[str, Keywords] = field(default_factory=dict)


def recall_options(
    directory: Path,
    sources: Sequence[Source],
    given: SourceOptions,
    *,
    namespace: str | None,
    later_wins: bool,
    forget: bool,
    reads_everything: bool,
) -> RecalledOptions:
    """Given options replace remembered ones. `reads_everything` ignores incremental cursors."""
    recalled = RecalledOptions(given, namespaces={"": namespace or ""}, later_wins=later_wins)
    states = _read_source_states(directory) if sources and not forget else {}
    defaults = _encode_options(SourceOptions())
    given_keywords = {k: v for k, v in _encode_options(given).items() if v != defaults[k]}
    job_keywords = {"namespace": namespace, "later_wins": later_wins}
    given_keywords |= {name: value for name, value in job_keywords.items() if value}
    combined: Keywords = {}
    for source in sources:
        name = get_source_name(source)
        state = states.get(name, SourceState())
        if given.query and given.query != state.options.get("query"):
            # Another query has other columns, but its ids are still that database's.
            state = SourceState({k: v for k, v in state.options.items() if k == "namespace"})
        keywords = _overlay_keywords(state.options, given_keywords)
        combined = _overlay_keywords(combined, keywords)
        cursors = {name: state.cursor} if state.cursor and not reads_everything else {}
        recalled.by_source[name] = replace(_decode_options(keywords), cursors=cursors)
        recalled.namespaces[name] = keywords.get("namespace", "")
        recalled.later_wins |= keywords.get("later_wins", False)
        if isinstance(source, Path):
            keywords = {k: v for k, v in keywords.items() if k not in _DATABASE_KEYWORDS}
        if source != STANDARD_INPUT:
            recalled.to_remember[name] = keywords
    if sources:
        recalled.combined = _decode_options(combined)
    return recalled


def _overlay_keywords(lower: Keywords, upper: Keywords) -> Keywords:
    columns = lower.get("columns", {}) | upper.get("columns", {})
    return lower | upper | ({"columns": columns} if columns else {})


def _encode_options(options: SourceOptions) -> Keywords:
    encoded = msgspec.json.encode(options, enc_hook=_encode_value)
    return msgspec.json.decode(encoded, type=Keywords)


def _encode_value(value: Any) -> object:
    return dict(value) if isinstance(value, Mapping) else os.path.abspath(value)  # noqa: PTH100


def _decode_options(keywords: Keywords) -> SourceOptions:
    return msgspec.convert(keywords, SourceOptions, dec_hook=lambda _, value: Path(value))


def _read_source_states(directory: Path) -> dict[str, SourceState]:
    if not has_published(directory):
        return {}
    try:
        return read_ledger(directory, read_manifest(directory)).sources
    except DamagedIndexError:  # only a rebuild will get past this
        recovered = read_recovery_file(directory)
        return recovered[1].ledger.sources if recovered else {}
