"""Which source each indexed report came from, for `--mirror` and the guard on lost dates."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from mercury.arrays import Array
from mercury.indexer.format import bitmaps
from mercury.indexer.format.ledger import Ledger
from mercury.indexer.reader.snapshot import Snapshot


class SourceMembership:
    def __init__(self, snapshot: Snapshot, ledger: Ledger, delivered: Sequence[Array]) -> None:
        """`delivered` flags, per segment, the reports that the job's sources deliver."""
        self._snapshot, self._renamed, self._delivered = snapshot, ledger.renamed_sources, delivered

    def record_renames(self, source_hashes: Collection[int], is_mirror: bool) -> None:
        """A source that delivers most of another's reports is that source under a new name.

        For a mirror one report is enough, since most of the others may be what has left.
        """
        for source in source_hashes:
            self._renamed.pop(source, None)
        delivered_counts = self._count_by_source(self._iter_delivered())
        other_sources = delivered_counts.keys() - source_hashes
        if other_sources:
            total_counts = self._count_by_source(self._iter_live())
            for source in sorted(other_sources):
                if is_mirror or 2 * delivered_counts[source] > total_counts[source]:
                    self._renamed[source] = min(source_hashes)

    def list_undelivered(self, source_hashes: Collection[int] | None) -> list[str]:
        """The ids of the live reports of these sources (None: of all) that were not delivered."""
        report_ids = []
        for segment, delivered, live in zip(
            self._snapshot.segments, self._delivered, self._iter_live(), strict=True
        ):
            reports = live[~delivered[live]]
            if source_hashes is not None:
                reports = reports[
                    np.isin(
                        self._resolve_renames(segment.arrays["sources"][reports]),
                        list(source_hashes),
                    )
                ]
            report_ids += [each.decode() for each in segment.arrays["report_ids"][reports].tolist()]
        return report_ids

    def compute_dated_fraction(self, source: int | None) -> float | None:
        """Of this source's live reports (None: of all); None if it has none."""
        dated_count = total_count = 0
        for segment, reports in zip(self._snapshot.segments, self._iter_live(), strict=True):
            if source is not None:
                reports = reports[
                    self._resolve_renames(segment.arrays["sources"][reports]) == source
                ]
            dated_count += int(np.count_nonzero(segment.arrays["days"][reports]))
            total_count += len(reports)
        return dated_count / total_count if total_count else None

    def _iter_live(self) -> Iterator[Array]:
        return (bitmaps.list_members(segment.live) for segment in self._snapshot.segments)

    def _iter_delivered(self) -> Iterator[Array]:
        return (flags.nonzero()[0] for flags in self._delivered)

    def _count_by_source(self, reports_by_segment: Iterator[Array]) -> Counter[int]:
        counts = Counter[int]()
        for segment, reports in zip(self._snapshot.segments, reports_by_segment, strict=True):
            sources = self._resolve_renames(segment.arrays.read_rows("sources", reports))
            distinct, distinct_counts = np.unique(sources, return_counts=True)
            counts.update(dict(zip(distinct.tolist(), distinct_counts.tolist(), strict=True)))
        return counts

    def _resolve_renames(self, stored: Array) -> Array:
        """`stored` source hashes under their current names."""
        distinct, inverse = np.unique(stored, return_inverse=True)
        current = distinct.tolist()
        for index in range(len(current)):
            while current[index] in self._renamed:
                current[index] = self._renamed[current[index]]
        return np.array(current, np.uint32).take(inverse)
