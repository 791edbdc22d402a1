"""Measures of one question's ranking and cohort, as trec_eval defines them."""

from collections.abc import Collection, Mapping, Sequence
from math import log2

RANKING = ("MAP", "MRR", "P@10", "nDCG")
COHORT = ("precision", "recall", "F1")


def compute_ranking_measures(ranking: Sequence[str], grades: Mapping[str, int]) -> dict[str, float]:
    relevant_ranks = [
        (rank, grades[p]) for rank, p in enumerate(ranking, 1) if grades.get(p, 0) > 0
    ]
    ideal = sorted((grade for grade in grades.values() if grade > 0), reverse=True)
    if not relevant_ranks:
        return dict.fromkeys(RANKING, 0.0)
    return {
        "MAP": sum(hits / rank for hits, (rank, _) in enumerate(relevant_ranks, 1)) / len(ideal),
        "MRR": 1 / relevant_ranks[0][0],
        "P@10": sum(rank <= 10 for rank, _ in relevant_ranks) / 10,
        "nDCG": sum(grade / log2(rank + 1) for rank, grade in relevant_ranks)
        / sum(grade / log2(rank + 1) for rank, grade in enumerate(ideal, 1)),
    }


def compute_cohort_measures(cohort: Collection[str], grades: Mapping[str, int]) -> dict[str, float]:
    relevant_count = sum(grade > 0 for grade in grades.values())
    true_positives = sum(grades.get(patient, 0) > 0 for patient in cohort)
    if not true_positives:
        return dict.fromkeys(COHORT, 0.0)
    return {
        "precision": true_positives / len(cohort),
        "recall": true_positives / relevant_count,
        "F1": 2 * true_positives / (len(cohort) + relevant_count),
    }
