"""The jobs that read no source: remove, allow and roll back."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import compress
from pathlib import Path

import msgspec

from mercury.errors import MercuryError
from mercury.indexer.format.checksums import DamagedIndexError
from mercury.indexer.format.ledger import IdKind
from mercury.indexer.format.manifest import read_manifest, read_previous_manifest
from mercury.indexer.reader.snapshot import Snapshot, load_snapshot, verify_files
from mercury.indexer.writer import commit
from mercury.indexer.writer.builder import Resources
from mercury.indexer.writer.commit import FeedState
from mercury.indexer.writer.erasure import erase_from_index
from mercury.indexer.writer.job_context import erase_pending_removals, open_for_update, run_job
from mercury.indexer.writer.summary import Summary

# Called with the affected patient ids once the request is valid, before anything is changed.
AuditHook = Callable[[list[str]], None]
_MAX_LISTED_IDS = 5


def remove_ids(
    directory: Path,
    patient_ids: Sequence[str],
    report_ids: Sequence[str],
    resources: Resources,
    record_audit: AuditHook,
    force: bool = False,
) -> Summary:
    """Erase patients and reports, and keep them out. `force` accepts ids that are not indexed."""
    read_manifest(directory)
    summary = Summary(published=True)
    with run_job(directory, summary) as store:
        base = open_for_update(store, resources, summary)
        # Even if this request is refused: an interrupted job's files may hold these reports.
        commit.collect_garbage(store, summary.add_warning)
        state = FeedState.read(directory, base.manifest)
        if not (patient_ids or report_ids):
            raise MercuryError("no id was given; nothing was removed")
        if not force:
            _require_indexed(base, state, patient_ids, report_ids)
        affected_ids = [alias for each in patient_ids for alias in state.ledger.list_aliases(each)]
        affected_ids += [each.patient_id for each in base.read_documents(report_ids).values()]
        record_audit(sorted(set(affected_ids)))
        owners = {each: state.removals.compute_digest("patient", each) for each in patient_ids}
        summary.removed += erase_from_index(store, base, state, owners, report_ids, resources)
        del base  # Windows cannot delete a file that is still mapped
    return summary


def _require_indexed(
    base: Snapshot, state: FeedState, patient_ids: Sequence[str], report_ids: Sequence[str]
) -> None:
    """An id is indexed if a segment holds it, even as a superseded row or for a rollback."""
    unknown_patients = (
        set(patient_ids) - state.ledger.merges.keys() - set(state.ledger.merges.values())
    )
    unknown_reports = set(report_ids)
    segments = list(base.segments)
    if previous := commit.find_previous_manifest(base.directory, base.manifest):
        with suppress(DamagedIndexError, FileNotFoundError):
            segments += load_snapshot(base.directory, previous).segments
    for segment in segments:
        is_stored = segment.find_patients(patient_ids) >= 0
        unknown_patients -= set(compress(patient_ids, is_stored))
        is_stored = segment.find_reports(report_ids) >= 0
        unknown_reports -= set(compress(report_ids, is_stored))
    kinds: tuple[tuple[IdKind, set[str]], ...] = (
        ("patient", unknown_patients),
        ("report", unknown_reports),
    )
    names = [
        each + (" (removed earlier)" if state.removals.find_owner(kind, each) else "")
        for kind, unknown_ids in kinds
        for each in sorted(unknown_ids)
    ]
    if names:
        raise MercuryError(
            f"not in the index: {', '.join(names[:_MAX_LISTED_IDS])}; nothing was removed."
            " To keep out an id that is not indexed yet, pass --force"
        )


def allow_ids(
    directory: Path, patient_ids: Sequence[str], report_ids: Sequence[str], record_audit: AuditHook
) -> Summary:
    """Take ids off the removal list, and forget the cancellations of `report_ids`."""
    read_manifest(directory)
    summary = Summary(published=True)
    with run_job(directory, summary) as store:
        manifest = open_for_update(store, Resources(), summary).manifest
        state = FeedState.read(directory, manifest)
        ledger, removals = state.ledger, state.removals
        owners = {each: removals.find_owner("patient", each) for each in patient_ids}
        unknown_ids = [each for each, owner in owners.items() if not owner]
        for report_id in report_ids:
            digests = [
                removals.compute_digest("report", each)
                for each in ledger.list_linked_ids(report_id)
            ]
            digest = removals.compute_digest("report", report_id)
            if digest not in removals.owners and digest not in ledger.tombstones:
                unknown_ids.append(report_id)
            removals.discard_owner(digest)
            for linked_digest in digests:
                removals.owners.pop(linked_digest, None)
            ledger.tombstones.pop(digest, None)
        if unknown_ids or not (patient_ids or report_ids):
            names = ", ".join(unknown_ids[:_MAX_LISTED_IDS]) or "no id was given"
            raise MercuryError(f"neither removed nor cancelled: {names}; nothing was changed")
        for owner in filter(None, owners.values()):
            removals.discard_owner(owner)
        for source in ledger.sources.values():
            source.cursor = None  # an incremental source has passed their rows
        record_audit(list(patient_ids))
        previous = commit.find_previous_manifest(directory, manifest)
        commit.publish_manifest(
            store, commit.replace_contents(store, manifest, manifest.segments, state), previous
        )
    return summary


def roll_back(directory: Path, record_audit: AuditHook) -> Summary:
    """Publish the version before the last change of reports, under the current removal list."""
    read_manifest(directory)
    summary = Summary(published=True)
    with run_job(directory, summary) as store:
        erase_pending_removals(store, Resources(), summary)
        manifest = read_manifest(directory)
        previous = read_previous_manifest(directory, manifest)
        if previous is None:
            raise MercuryError(
                f"the index at {directory} has no earlier version; only the last job can be undone,"
                " and a removal never"
            )
        for name in verify_files(directory, previous.list_files()):
            raise DamagedIndexError(directory / name)
        record_audit([])
        restored = msgspec.structs.replace(
            previous, generation=manifest.generation, removals=manifest.removals
        )
        commit.publish_manifest(store, restored, None)
    return summary
