"""Taylor & Harabagiu's Table 4: negation scopes in the BioScope abstracts, cues not given."""

from benchmarks.harness import print_table
from benchmarks.papers.folds import (
    AS_SHIPPED,
    DATA,
    WITH_ENCODER,
    cross_validate,
    parse_row_options,
)
from mercury.negation.research.corpora import read_examples
from mercury.negation.research.validation import (
    compare_methods,
    drop_cue_tokens,
    format_result,
    split_folds,
)

PUBLISHED = {
    f"bilstm-two-stage{WITH_ENCODER}": "89.91 (a CNN given the cues)",
    "bilstm-plain": "88.85",
    "birnn": "71.22",
    "lingscope": "84.37",
    AS_SHIPPED: "",
}


def main() -> None:
    rows = parse_row_options(__doc__, PUBLISHED)
    folds = split_folds(read_examples([DATA / "bioscope" / "abstracts.xml"]), 10, seed=0)
    outcomes = cross_validate("bioscope", rows, folds)
    results_without_cues = compare_methods(
        {
            row: [*map(drop_cue_tokens, fold_predictions)]
            for row, fold_predictions in outcomes.items()
        }
    )
    print_table(
        ["Method", "Precision", "Recall", "F1", "Accuracy", "p", "F1 without cues", "Published F1"],
        (
            [
                result.name,
                *format_result(result),
                f"{100 * other.pooled.f1:.1f}",
                PUBLISHED[result.name],
            ]
            for result, other in zip(compare_methods(outcomes), results_without_cues, strict=True)
        ),
    )


if __name__ == "__main__":
    main()
