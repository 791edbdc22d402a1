"""Cohort F1 of study questions on hospital-style reports, judged from their fact sheets.

python -m benchmarks.study_questions [REPORT_SET QUESTION_SET [--errors]]
"""

import csv
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import mercury
from benchmarks.harness import DATA, ROOT, print_table
from benchmarks.judgments import compute_judgments

REPORT_SETS = {
    path.name: path
    for path in [DATA / "eeg-hospital", *sorted(ROOT.glob("benchmarks/data/eeg-hospital-*"))]
}
QUESTION_SETS = {path.stem: path for path in sorted(ROOT.glob("benchmarks/data/questions/*.tsv"))}
_MISLEADING_F1 = 0.5


def score_questions(
    index: mercury.Index, facts_path: Path, questions_path: Path, show_errors: bool
) -> list[str]:
    """Leaves out the questions that have no relevant patient in these reports."""
    with questions_path.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    judgments = compute_judgments(facts_path, questions_path)
    questions = {row["id"]: row["question"] for row in rows if any(judgments[row["id"]].values())}
    results = mercury.evaluate(index, questions, judgments, judged_only=True).results
    scores_by_family = defaultdict(list)
    misleading_count = 0
    for question_id, result in results.items():
        score = result.measures["F1"]
        scores_by_family[question_id.partition("-")[0]].append(score)
        if score < _MISLEADING_F1 and not result.error:
            misleading_count += not index.search(result.question, 0).warnings
        if show_errors and score < 0.8:
            print(
                f"{question_id} {score:.2f} {result.question} -> {result.error or result.reading}"
            )
    means = {family: fmean(scores) for family, scores in scores_by_family.items()}
    worst_family = min(means, key=means.__getitem__)
    return [
        str(len(results)),
        f"{fmean(result.measures['F1'] for result in results.values()):.3f}",
        f"{means['basic']:.3f}",
        f"{means[worst_family]:.3f} ({worst_family})",
        f"{fmean(not result.error for result in results.values()):.1%}",
        f"{misleading_count / len(results):.1%}",
    ]


def iter_rows(arguments: list[str]) -> Iterator[list[str]]:
    for report_set in arguments[:1] or REPORT_SETS:
        directory = REPORT_SETS[report_set]
        with TemporaryDirectory() as index_directory:
            mercury.build_index(directory / "reports.jsonl", index_directory)
            index = mercury.open_index(index_directory)
            for question_set in arguments[1:2] or QUESTION_SETS:
                paths = (directory / "facts.jsonl", QUESTION_SETS[question_set])
                row = score_questions(index, *paths, show_errors="--errors" in arguments)
                yield [report_set, question_set, *row]


if __name__ == "__main__":
    header = "Reports,Questions,Count,Cohort F1,Basic,Worst family,Answered,Misleading"
    print_table(header.split(","), list(iter_rows(sys.argv[1:])))
