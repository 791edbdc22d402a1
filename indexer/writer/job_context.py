"""The steps that all jobs share: the writer lock, the upgrade, and the clean-up after a commit."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mercury.indexer.format.manifest import read_manifest
from mercury.indexer.reader.snapshot import Snapshot, open_snapshot
from mercury.indexer.writer.builder import Resources
from mercury.indexer.writer.commit import FeedState, collect_garbage
from mercury.indexer.writer.erasure import erase_from_index
from mercury.indexer.writer.store import Store, lock_for_writing
from mercury.indexer.writer.summary import Summary
from mercury.indexer.writer.upgrade import is_outdated, reannotate_index


@contextmanager
def run_job(directory: Path, summary: Summary, is_dry_run: bool = False) -> Iterator[Store]:
    """Hold the writer lock; on success, delete unreferenced files and complete `summary`."""
    with lock_for_writing(directory) as store:
        try:
            yield store
        except sqlite3.DatabaseError as error:  # the spool's; most likely the disk is full
            raise OSError(None, str(error), str(directory)) from None
        if not is_dry_run:
            summary.undeleted = collect_garbage(store, summary.add_warning)
            snapshot = open_snapshot(directory)
            summary.reports, summary.patients = snapshot.reports, snapshot.patients
            summary.version = snapshot.version


def open_for_update(store: Store, resources: Resources, summary: Summary) -> Snapshot:
    """The index's snapshot, after annotating it again if another release's annotator built it."""
    manifest = read_manifest(store.directory)
    if is_outdated(manifest):
        state = FeedState.read(store.directory, manifest)
        summary.reannotated = reannotate_index(store, manifest, state, resources)
        summary.published = True
    erase_pending_removals(store, resources, summary)
    return open_snapshot(store.directory)


def erase_pending_removals(store: Store, resources: Resources, summary: Summary) -> None:
    """Erase the patients whom a merge has shown to be a removed patient."""
    state = FeedState.read(store.directory, read_manifest(store.directory))
    if owners := state.ledger.pending_removals:
        state.ledger.pending_removals = {}
        summary.removed += erase_from_index(
            store, open_snapshot(store.directory), state, owners, [], resources
        )
        summary.published = True
