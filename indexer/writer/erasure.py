"""Erases patients and reports from every file of the index, the rollback version's included."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress

from mercury.indexer.format.checksums import DamagedIndexError
from mercury.indexer.format.ledger import Ledger, read_ledger
from mercury.indexer.format.manifest import Manifest
from mercury.indexer.reader.snapshot import Snapshot, load_snapshot
from mercury.indexer.writer import commit
from mercury.indexer.writer.builder import Resources
from mercury.indexer.writer.commit import FeedState
from mercury.indexer.writer.identity import strip_padding
from mercury.indexer.writer.store import Store
from mercury.indexer.writer.transaction import ErasureCache, start_transaction
from mercury.indexer.writer.upgrade import is_outdated


def erase_from_index(
    store: Store,
    base: Snapshot,
    state: FeedState,
    owners: Mapping[str, bytes],
    report_ids: Sequence[str],
    resources: Resources,
) -> int:
    """Publish `base` without these patients and reports; return the number of reports removed.

    `owners` maps each patient id to its owner on the removal list, which `state` gains.
    """
    patient_ids, erased_ids = _extend_removal_list(base, state, owners, report_ids)
    removed_count = int((base.find_reports(erased_ids)[0] >= 0).sum())
    cache: ErasureCache = {}

    def erase_from_version(snapshot: Snapshot, ledger: Ledger) -> Manifest:
        with start_transaction(store, snapshot, cache) as transaction:
            transaction.erase_patients(patient_ids)
            transaction.erase_reports(erased_ids)
            segments = transaction.write_segments(snapshot.config, resources)
        _discard_ids(ledger, patient_ids, erased_ids)
        version_state = FeedState(state.secret, ledger, state.removals)
        return commit.replace_contents(store, snapshot.manifest, segments, version_state)

    manifest, erased_previous = erase_from_version(base, state.ledger), None
    previous = commit.find_previous_manifest(store.directory, base.manifest)
    if previous and not is_outdated(previous):
        with suppress(DamagedIndexError, FileNotFoundError):  # then that version is discarded
            snapshot = load_snapshot(store.directory, previous)
            erased_previous = erase_from_version(snapshot, read_ledger(store.directory, previous))
    commit.publish_manifest(store, manifest, erased_previous)
    return removed_count


def _extend_removal_list(
    base: Snapshot, state: FeedState, owners: Mapping[str, bytes], report_ids: Sequence[str]
) -> tuple[list[str], list[str]]:
    """List every id of these patients and reports; return those patient ids and report ids."""
    ledger, removals = state.ledger, state.removals
    all_patient_ids: list[str] = []
    all_report_ids: list[str] = []

    def add_reports(named_ids: Iterable[str], owner: bytes) -> None:
        linked_ids = [each for named_id in named_ids for each in ledger.list_linked_ids(named_id)]
        removals.add_ids("report", linked_ids, owner)
        all_report_ids.extend(linked_ids)

    for report_id in report_ids:
        add_reports([report_id], removals.compute_digest("report", report_id))
    predecessors: dict[str, list[str]] = {}
    for old_id in ledger.successors:
        predecessors.setdefault(ledger.follow_successors(old_id), []).append(old_id)
    for patient_id, owner in owners.items():
        aliases = ledger.list_aliases(patient_id)
        all_patient_ids += aliases
        removals.add_ids("patient", aliases, owner)
        removals.add_ids("unpadded patient", filter(None, map(strip_padding, aliases)), owner)
        removals.add_ids("predecessor", predecessors.get(aliases[0], ()), owner)
        add_reports(base.list_report_ids(aliases), owner)
    return sorted(set(all_patient_ids)), sorted(set(all_report_ids))


def _discard_ids(ledger: Ledger, patient_ids: Collection[str], report_ids: Collection[str]) -> None:
    discarded_ids = set(patient_ids)
    for mapping in (ledger.merges, ledger.successors):
        for old_id, new_id in list(mapping.items()):
            if old_id in discarded_ids or new_id in discarded_ids:
                del mapping[old_id]
    ledger.alias_ids = {each: None for each in ledger.alias_ids if each in ledger.merges}
    ledger.discard_links(set(report_ids))
