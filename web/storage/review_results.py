"""Review results: final decisions, agreement, and estimates of precision and misses."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import combinations

from mercury.web.storage import cohorts, queues
from mercury.web.storage.reviews import Review
from mercury.web.storage.statistics import Interval, compute_cohens_kappa, estimate_total

_FINAL_VALUES = ("include", "exclude", "unsure", "disputed")


@dataclass
class Agreement:
    reviewers: tuple[str, str]
    patients: int
    agreed: int
    kappa: float | None


@dataclass
class Estimate:
    """From the sampled patients whose final decision is include or exclude.

    It never contradicts a final decision on any patient of the frame, sampled or not.
    """

    seed: int | None  # None for a census: every patient of the frame is decided
    frame: int
    size: int
    decided: int
    included: int
    share: Interval | None  # proportion of the frame that belongs in the cohort
    patients: Interval | None
    confirmed: int  # patients of the frame who are included, sampled or not


@dataclass
class ReviewResults:
    decisions: dict[str, int]
    # "members" are the `match` tier; "non-members" the rest of the population when saved;
    # "others" were outside that population.
    decisions_by_group: dict[str, dict[str, int]]
    agreement: list[Agreement]
    precision: Estimate | None
    misses: Estimate | None


def compute_review_results(review: Review) -> ReviewResults:
    finals = {key: final.decision for key, final in review.get_final_decisions().items()}
    non_members = cohorts.load_non_members(review.database, review.saved)
    groups = _group_by_frame(review, finals, non_members or set())
    samples = queues.load_samples(review.database, review.saved)
    non_member_count = None if non_members is None else len(non_members)
    return ReviewResults(
        _count_decisions(finals),
        {name: _count_decisions(group) for name, group in groups.items()},
        _compute_agreement(review),
        *(
            _estimate_from_census(groups[queue], frame_size)
            or _estimate_from_sample(review, groups[queue], queue, samples.get(queue), frame_size)
            for queue, frame_size in (
                ("members", review.saved.matches),
                ("non-members", non_member_count),
            )
        ),
    )


def _count_decisions(finals: dict[str, str]) -> dict[str, int]:
    counts = Counter(finals.values())
    return {value: counts[value] for value in _FINAL_VALUES}


def _group_by_frame(
    review: Review, finals: dict[str, str], non_members: set[str]
) -> dict[str, dict[str, str]]:
    tiers = queues.find_queued_tiers(review.database, review.saved, finals)
    groups: dict[str, dict[str, str]] = {"members": {}, "non-members": {}, "others": {}}
    for patient_id, decision in finals.items():
        is_eligible = patient_id in tiers or patient_id in non_members
        is_member = tiers.get(patient_id) == "match"
        group = "members" if is_member else "non-members" if is_eligible else "others"
        groups[group][patient_id] = decision
    return groups


def _compute_agreement(review: Review) -> list[Agreement]:
    answers: dict[tuple[str, str], list[tuple[str, str]]] = defaultdict(list)
    for by_reviewer in review.decisions.values():
        for first, second in combinations(sorted(by_reviewer), 2):
            answers[first, second].append(
                (by_reviewer[first].decision, by_reviewer[second].decision)
            )
    return [
        Agreement(reviewers, len(pairs), sum(a == b for a, b in pairs), compute_cohens_kappa(pairs))
        for reviewers, pairs in sorted(answers.items())
    ]


def _estimate_from_sample(
    review: Review,
    finals: dict[str, str],
    queue: str,
    sample: queues.Sample | None,
    frame_size: int | None,
) -> Estimate | None:
    if sample is None:
        return None
    frame_size = frame_size or sample.frame
    sampled = Counter(finals.get(entry.patient_id) for entry in review.list_entries(queue))
    known = Counter(finals.values())
    included, decided = sampled["include"], sampled["include"] + sampled["exclude"]
    share = patients = None
    if decided:
        patients = estimate_total(included, decided, frame_size).clamp_to(
            known["include"], frame_size - known["exclude"]
        )
        share = patients.divide_by(frame_size)
    return Estimate(
        sample.seed, frame_size, sample.size, decided, included, share, patients, known["include"]
    )


def _estimate_from_census(finals: dict[str, str], frame_size: int | None) -> Estimate | None:
    """Return None until all are decided, because a prefix of a ranked list is a biased sample."""
    counts = Counter(finals.values())
    if not frame_size or counts["include"] + counts["exclude"] != frame_size:
        return None
    included = counts["include"]
    patients = Interval(included, included, included)
    share = patients.divide_by(frame_size)
    return Estimate(None, frame_size, frame_size, frame_size, included, share, patients, included)
