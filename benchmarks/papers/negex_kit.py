"""Rokach, Romano & Maimon's Table 5: negated mentions, 10-fold by report, on the NegEx test kit."""

from benchmarks.papers.folds import DATA, cross_validate, parse_row_options, print_scores
from mercury.negation.research.corpora import read_examples
from mercury.negation.research.validation import split_folds

PUBLISHED = {
    "cascade": "95.9",
    "cascade-teiresias": "95.6",
    "tree": "89.0",
    "tree-teiresias": "92.5",
    "boosted-trees": "92.0",
    "boosted-stumps": "89.6",
    "bag-of-words": "85.2",
    "negex": "93.0",
    "hmm": "86.9",
    "hmm-cascade-words": "90.3",
    "mention-crf": "88.5",
    "mention-crf-before": "91.4",
    "mtadl": "",
}


def main() -> None:
    rows = parse_row_options(__doc__, PUBLISHED)
    folds = split_folds(read_examples([DATA / "negex-kit" / "mentions.jsonl"]), 10, seed=0)
    print_scores(cross_validate("negex-kit", rows, folds), PUBLISHED)


if __name__ == "__main__":
    main()
