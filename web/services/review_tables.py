"""Review decisions as export rows: extra columns of the study tables, and their own table."""

import msgspec

from mercury.ranking.cohort import Cohort
from mercury.ranking.export.deidentify import make_study_id
from mercury.ranking.export.spreadsheets import Table
from mercury.ranking.export.tables import Cell, Rows
from mercury.web.services.cohort_service import CohortService
from mercury.web.storage import cohorts
from mercury.web.storage.review_results import compute_review_results
from mercury.web.storage.reviews import FinalDecision, Review
from mercury.web.storage.searches import StoredSearch


class ReviewTables:
    """With `study_ids`, notes are omitted: a reviewer may have quoted a report or a name."""

    def __init__(self, service: CohortService, review: Review, study_ids: bool) -> None:
        self._service, self._review, self._study_ids = service, review, study_ids
        self.final_decisions = review.get_final_decisions()
        self._tiers = cohorts.load_members(service.database, review.saved)
        self.patient_ids = list(dict.fromkeys([*self._tiers, *self.final_decisions]))
        self._header = ["final_decision", "decision_basis", "decided_by", "decision_reason"]

    def _get_display_id(self, patient_id: str) -> str:
        snapshot = self._service.index.snapshot
        return make_study_id(snapshot, "S", patient_id) if self._study_ids else patient_id

    def _build_cells(self, final: FinalDecision | None) -> list[Cell]:
        if final is None:
            return [None] * len(self._header)
        reason = None if self._study_ids else final.reason
        return [final.decision, final.basis, "; ".join(final.by), reason]

    def append_decision_columns(self, table: Table) -> Rows:
        """Join on the first column, which is the patient in every study table."""
        final_decisions = {
            self._get_display_id(patient_id): final
            for patient_id, final in self.final_decisions.items()
        }
        rows = iter(table)
        yield [*next(rows), *self._header]
        yield from ([*row, *self._build_cells(final_decisions.get(str(row[0])))] for row in rows)

    def iterate_decision_rows(self, current_cohort: Cohort | None) -> Rows:
        """Yield a row per saved or reviewed patient, including those no longer indexed."""
        review = self._review
        adjudicators = {name for records in review.adjudications.values() for name in records}
        columns = [(review.decisions, name, "decision", "note") for name in sorted(review.progress)]
        columns += [
            (review.adjudications, name, "adjudication", "adjudication note")
            for name in sorted(adjudicators)
        ]
        current_tiers = {} if current_cohort is None else cohorts.get_tiers(current_cohort)
        yield [
            "study_id" if self._study_ids else "patient_id",
            *("tier_when_saved", "tier_now", "in_index", *self._header),
            *(f"{part}: {name}" for _, name, *parts in columns for part in parts),
        ]
        for patient_id, is_indexed in zip(
            self.patient_ids, self._service.check_indexed(self.patient_ids), strict=True
        ):
            row: list[Cell] = [
                self._get_display_id(patient_id),
                self._tiers.get(patient_id),
                current_tiers.get(patient_id),
                is_indexed,
            ]
            row += self._build_cells(self.final_decisions.get(patient_id))
            for records, name, *_ in columns:
                decision_record = records.get(patient_id, {}).get(name)
                note = decision_record.note if decision_record and not self._study_ids else None
                row += [decision_record.decision if decision_record else None, note]
            yield row

    @staticmethod
    def iterate_criteria_rows(stored_search: StoredSearch) -> Rows:
        """Replace the study's "about" table when the criteria cannot be run."""
        yield ["item", "value"]
        yield ["question", stored_search.criteria.question]
        yield [
            "criteria JSON",
            msgspec.structs.replace(stored_search.criteria, population=None).to_json(),
        ]

    def iterate_summary_rows(self) -> Rows:
        saved, results = self._review.saved, compute_review_results(self._review)
        yield ["saved cohort", saved.name]
        yield ["saved by", saved.saved_by]
        yield ["saved on", saved.saved]
        yield ["index version when saved", saved.index_version]
        yield ["match patients when saved", saved.matches]
        yield ["possible patients when saved", saved.possibles]
        yield ["members removed since, and not counted", saved.removed]
        for name, count in results.decisions.items():
            yield [f"final decision: {name}", count]
        for group, counts in results.decisions_by_group.items():
            for name, count in counts.items() if any(counts.values()) else ():
                yield [f"final decision on {group}: {name}", count]
        for pair in results.agreement:
            names = " and ".join(pair.reviewers)
            yield [f"patients reviewed by both {names}", pair.patients]
            yield [f"Cohen's kappa of {names}", pair.kappa]
        for name, estimate in (("precision", results.precision), ("misses", results.misses)):
            if estimate is None:
                continue
            for part in ("seed", "frame", "size", "decided", "included"):
                yield [f"{name} sample: {part}", getattr(estimate, part)]
            if interval := estimate.share if name == "precision" else estimate.patients:
                yield [f"{name}: estimate", round(interval.value, 4)]
                yield [f"{name}: lower 95% limit", round(interval.low, 4)]
                yield [f"{name}: upper 95% limit", round(interval.high, 4)]
