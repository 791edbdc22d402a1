"""The job that changes a site's named definitions. No report is read or annotated."""

from collections.abc import Callable
from pathlib import Path

import msgspec

from mercury.indexer.format.manifest import read_manifest
from mercury.indexer.reader.snapshot import Snapshot
from mercury.indexer.writer import commit
from mercury.indexer.writer.builder import Resources
from mercury.indexer.writer.job_context import open_for_update, run_job
from mercury.indexer.writer.summary import Summary


def update_definitions(
    directory: Path, build_rows: Callable[[Snapshot], list[dict[str, str]]]
) -> Summary:
    """`build_rows` runs under the writer lock, and must return rows that it has validated."""
    read_manifest(directory)
    summary = Summary()
    with run_job(directory, summary) as store:
        snapshot = open_for_update(store, Resources(), summary)
        rows, manifest = build_rows(snapshot), snapshot.manifest
        if rows != manifest.own_definitions:
            # A rollback still undoes the last job that changed reports.
            previous = commit.find_previous_manifest(directory, manifest)
            updated = msgspec.structs.replace(manifest, own_definitions=rows)
            commit.publish_manifest(store, updated, previous)
            summary.published = True
    return summary
