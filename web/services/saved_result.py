"""A saved cohort as a search result, for exports after the index has changed.

Members, ranks, tiers and counts are as saved. Statuses and evidence come from today's index,
because the work file holds no report text and an earlier index version is not kept.
"""

from functools import cached_property
from itertools import compress

import msgspec
import numpy as np

from mercury.errors import MercuryError
from mercury.ranking.cohort import Cohort
from mercury.ranking.explain.attrition import Study
from mercury.ranking.export.deidentify import make_study_id
from mercury.ranking.export.tables import Cell, Rows, build_study_table
from mercury.web.services.cohort_service import CohortService
from mercury.web.storage import cohorts
from mercury.web.storage.cohorts import SavedCohort


class SavedResult(Cohort):
    def __init__(self, service: CohortService, saved: SavedCohort) -> None:
        criteria = service.load_search(saved.search).criteria
        population = cohorts.load_population(service.database, saved) or criteria.population
        restricted = msgspec.structs.replace(criteria, population=population)
        super().__init__(service.index.search(restricted, 0).search, 0)
        self._saved, self._saved_study = saved, cohorts.load_study(service.database, saved)
        self._saved_tiers = cohorts.load_members(service.database, saved)
        self.criteria = criteria
        self.counts = {"match": saved.matches, "possible": saved.possibles}
        self.has_study = self._saved_study is not None
        segment_indexes, numbers = service.index.snapshot.find_patients(list(self._saved_tiers))
        is_indexed = segment_indexes >= 0
        self._segment_indexes, self._numbers = segment_indexes[is_indexed], numbers[is_indexed]
        self._removed_ids = list(compress(self._saved_tiers, ~is_indexed))
        self.tiers = np.array(list(self._saved_tiers.values()), object)[is_indexed]
        self.scores = np.zeros(len(self._numbers))  # not saved; `build_table` leaves them empty

    @property
    def index_version(self) -> str:
        return self._saved.index_version

    @cached_property
    def study(self) -> Study:
        if self._saved_study is None:
            raise MercuryError("this cohort was saved without its attrition; export today's")
        return self._saved_study

    def build_table(self, table: str, study_ids: bool, current_cohort: Cohort) -> Rows:
        """A study table with saved ranks and tiers, and the extra column `tier_now`."""

        def get_display_id(patient_id: str) -> str:
            return make_study_id(self.search.snapshot, "S", patient_id) if study_ids else patient_id

        saved_cells: dict[Cell, dict[Cell, Cell]] = {
            get_display_id(patient_id): {"rank": rank, "tier": tier, "patient_tier": tier}
            for rank, (patient_id, tier) in enumerate(self._saved_tiers.items(), 1)
        }
        current_tiers: dict[Cell, str] = {
            get_display_id(patient_id): tier
            for patient_id, tier in cohorts.get_tiers(current_cohort).items()
        }
        rows = build_study_table(self, table, study_ids)
        header = next(rows)
        yield [*header, "tier_now"]
        for row in rows:
            cells = {"score": None, "patient_tier": None, **saved_cells.get(row[0], {})}
            yield [*map(cells.get, header, row, strict=True), current_tiers.get(row[0])]
        for display_id in map(get_display_id, self._removed_ids if table == "patients" else ()):
            cells = {**saved_cells[display_id], "reason": "No longer in the index."}
            yield [display_id, *map(cells.get, header[1:]), None]
