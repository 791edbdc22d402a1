"""Taylor & Harabagiu's Tables 2 and 3, on our model-written EEG sentences and questions."""

import zlib

import numpy as np

from benchmarks.papers.folds import WRITTEN, cross_validate, parse_row_options, print_scores
from mercury.negation.research.corpora import read_examples
from mercury.negation.research.validation import Fold, split_folds

PUBLISHED = {  # on reports, and on questions
    "bilstm": ("", ""),
    "bilstm-plain": ("85.61", "86.45"),
    "birnn": ("83.94", "69.47"),
    "lingscope": ("80.04", "85.51"),
    "crf": ("77.40", "68.88"),
    "negex": ("", ""),
}
FOLDS = 5
QUESTION_PARTS = 10


def main() -> None:
    rows = parse_row_options(__doc__, PUBLISHED)
    sentences = read_examples(sorted(WRITTEN.glob("eeg-findings-*.txt")))
    questions = read_examples(sorted(WRITTEN.glob("questions-*.txt")))
    data_hash = zlib.crc32(repr([sentences, questions]).encode())

    print(f"Table 2: {len(sentences):,} sentences, {FOLDS}-fold\n")
    outcomes = cross_validate(f"eeg-{data_hash:x}", rows, split_folds(sentences, FOLDS, seed=0))
    print_scores(outcomes, {row: figures[0] for row, figures in PUBLISHED.items()})

    print(f"Table 3: trained on the sentences, tested on {len(questions):,} questions\n")
    outcomes = cross_validate(f"questions-{data_hash:x}", rows, [Fold(sentences, questions)])
    # One model a method; the spread and the test are over consecutive parts of the questions.
    parts = {
        row: list(zip(*(np.array_split(side, QUESTION_PARTS) for side in whole), strict=True))
        for row, (whole,) in outcomes.items()
    }
    print_scores(parts, {row: figures[1] for row, figures in PUBLISHED.items()})


if __name__ == "__main__":
    main()
