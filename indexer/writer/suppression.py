"""Decides which versions a cancellation or a removal keeps out of the index."""

from collections.abc import Iterable, Sequence

from mercury.indexer.format.documents import Document
from mercury.indexer.format.ledger import Tombstone
from mercury.indexer.writer.commit import FeedState
from mercury.indexer.writer.identity import strip_padding


class Suppression:
    def __init__(self, state: FeedState) -> None:
        self._ledger, self._removals = state.ledger, state.removals

    def is_cancelled(
        self, document: Document, report_id: str = "", at_any_time: bool = False
    ) -> bool:
        """By a tombstone of `report_id`, which defaults to the document's own."""
        if not self._ledger.tombstones:
            return False
        compute_digest, time = self._removals.compute_digest, document.version_time
        report_digest = compute_digest("report", report_id or document.report_id)
        for tombstone in self._ledger.tombstones.get(report_digest, ()):
            aliases = self._ledger.list_aliases(document.patient_id)
            patient_digests = [None, *(compute_digest("patient", alias) for alias in aliases)]
            is_later = tombstone.time is not None and time is not None and time > tombstone.time
            if tombstone.patient_digest in patient_digests and (at_any_time or not is_later):
                return True
        return False

    def cancel_earlier_versions(self, documents: Iterable[Document]) -> None:
        """What a cancelled version had superseded stays superseded, whoever its patient was."""
        for document in documents:
            time = document.version_time
            if time is not None and not document.is_addendum and self.is_cancelled(document):
                report_digest = self._removals.compute_digest("report", document.report_id)
                self._ledger.add_tombstone(report_digest, Tombstone(time - 1, None))

    def find_removal(self, report_ids: Sequence[str], patient_id: str | None) -> bytes | None:
        """The owner on the removal list of any of these ids, or None."""
        find_owner = self._removals.find_owner
        if not self._removals.owners:
            return None
        owners = [find_owner("report", report_id) for report_id in report_ids]
        if patient_id:
            owners += [
                find_owner("patient", patient_id),
                self._ledger.pending_removals.get(patient_id),
            ]
            if self._ledger.padded_ids != "distinct" and (stripped_id := strip_padding(patient_id)):
                owners.append(find_owner("unpadded patient", stripped_id))
        return next(filter(None, owners), None)
