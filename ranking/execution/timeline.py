"""The order and number of a patient's EEGs. One without a date is never ordered."""

from functools import cached_property

import numpy as np

from mercury.arrays import Array, find_run_starts
from mercury.indexer.format import bitmaps
from mercury.indexer.format.bitmaps import Bitmap
from mercury.indexer.reader.segment import Segment


class Timeline:
    def __init__(self, segment: Segment) -> None:
        self._segment = segment
        self._days, self._bounds = segment.arrays["days"], segment.arrays["patient_bounds"]
        self._is_eeg = segment.arrays["is_eeg"]
        if not self._is_eeg.all():
            starts = find_run_starts(segment.arrays["report_patient"][self._is_eeg])
            self._days = self._days[self._is_eeg]
            self._bounds = np.append(starts, len(self._days))

    def _to_bitmap(self, eeg_flags: Array) -> Bitmap:
        if len(eeg_flags) == self._segment.size:
            return bitmaps.from_flags(eeg_flags)
        return bitmaps.from_members(np.flatnonzero(self._is_eeg)[eeg_flags], self._segment.size)

    @cached_property
    def unordered(self) -> Bitmap:
        """The EEGs of patients who have several, not all of them dated."""
        counts = np.diff(self._bounds)
        # Undated reports sort first.
        return self._to_bitmap(((self._days[self._bounds[:-1]] == 0) & (counts > 1)).repeat(counts))

    def select_boundary_reports(self, is_last: bool) -> Bitmap:
        """Each patient's first or last EEG, and any other of the same date."""
        days = self._days[self._bounds[1:] - 1 if is_last else self._bounds[:-1]]
        return self._to_bitmap(self._days == days.repeat(np.diff(self._bounds))) & ~self.unordered

    def select_nth_reports(self, ordinal: int) -> Bitmap:
        """The EEGs of each patient's `ordinal`-th distinct date, counting from 1."""
        date_numbers = (np.diff(self._days, prepend=-1) != 0).cumsum()
        firsts: Array = date_numbers[self._bounds[:-1]].repeat(np.diff(self._bounds))
        return self._to_bitmap(date_numbers - firsts == ordinal - 1) & ~self.unordered

    def filter_by_count(self, reports: Bitmap, min_count: int) -> Bitmap:
        """The `reports` of the patients who have at least `min_count` of them."""
        members = bitmaps.list_members(reports)
        counts = np.diff(find_run_starts(self._segment.get_patients(members)), append=len(members))
        return bitmaps.from_members(
            members[(counts >= min_count).repeat(counts)], self._segment.size
        )
