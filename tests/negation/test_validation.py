import numpy as np
import pytest
from scipy import stats

from mercury.errors import MercuryError
from mercury.negation.research.config import TrainingConfig
from mercury.negation.research.corpora import read_examples
from mercury.negation.research.validation import (
    compare_methods,
    drop_cue_tokens,
    format_result,
    split_folds,
)
from mercury.significance import compute_paired_p_value
from mercury.text.tags import ABSENT, CUE, POSSIBLE


def get_report_ids(examples):
    return {example.group for example in examples}


def test_folds_never_split_a_report(training_examples):
    folds = split_folds(training_examples, 10, seed=0)
    assert sorted(id(e) for fold in folds for e in fold.test) == sorted(map(id, training_examples))
    for fold in folds:
        assert (len(get_report_ids(fold.test)), len(get_report_ids(fold.training))) == (3, 27)
        assert not get_report_ids(fold.test) & get_report_ids(fold.training)
    assert (
        folds
        == split_folds(training_examples, 10, seed=0)
        != split_folds(training_examples, 10, seed=1)
    )
    with pytest.raises(MercuryError, match="there are 30"):
        split_folds(training_examples, 31, seed=0)


def test_a_learning_curve_adds_whole_reports(training_examples):
    fold = split_folds(training_examples, 3, seed=0)[0]
    quarter, half = (
        fold.sample_training_set(fraction, seed=0).training for fraction in (1 / 4, 1 / 2)
    )
    assert (len(quarter), len(half)) == (20, 40)
    assert get_report_ids(quarter) < get_report_ids(half)


def test_scores_and_spread_worked_by_hand():
    labels = np.array([ABSENT, ABSENT, 0, POSSIBLE], np.uint8)
    half_right = np.array([ABSENT, 0, ABSENT, POSSIBLE], np.uint8)
    mixed, perfect = compare_methods(
        {"mixed": [(labels, labels), (labels, half_right)], "perfect": [(labels, labels)] * 2}
    )
    assert format_result(mixed) == [*["75.0 ± 35.4"] * 4, ""]
    assert format_result(perfect) == [*["100.0 ± 0.0"] * 4, "1.000"]


def test_cues_can_be_left_out():
    expected, predicted = drop_cue_tokens((np.array([ABSENT | CUE, ABSENT, 0]), np.arange(3)))
    assert (expected.tolist(), predicted.tolist()) == ([ABSENT, 0], [1, 2])


def test_p_values_worked_by_hand():
    assert compute_paired_p_value([2, 3, 4], [1, 1, 1]) == 2 / 8
    assert compute_paired_p_value([0.3] * 10, [0.1] * 10) == 2 / 1024
    assert compute_paired_p_value([1, 2], [1, 2]) == compute_paired_p_value([], []) == 1
    assert compute_paired_p_value([1] * 50, [0] * 50) == 1 / 20_001


def test_many_pairs_agree_with_the_t_test():
    a, b = np.random.default_rng(0).normal([[0.2], [0]], size=(2, 100))
    assert compute_paired_p_value(a, b) == compute_paired_p_value(b, a)
    assert compute_paired_p_value(a, b) == pytest.approx(stats.ttest_rel(a, b).pvalue, abs=0.01)


def test_the_cascade_on_the_negex_kit(shared):
    folds = split_folds(read_examples([shared / "negex-kit" / "mentions.jsonl"]), 10, seed=0)
    (result,) = compare_methods(
        {"": [fold.train_and_predict("cascade-teiresias", TrainingConfig()) for fold in folds]}
    )
    assert result.pooled.items == 1052
    assert result.pooled.f1 > 0.93
