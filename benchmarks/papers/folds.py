"""Paths, cached cross-validation and Markdown output shared by the papers' tables."""

import argparse
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from benchmarks import harness
from benchmarks.harness import print_table
from mercury.negation.methods import TRAINABLE, load_tagger, read_model
from mercury.negation.research.config import TrainingConfig
from mercury.negation.research.scoring import predict_items
from mercury.negation.research.validation import (
    Fold,
    FoldPredictions,
    compare_methods,
    format_result,
)

DATA = harness.DATA
WORK = harness.WORK / "papers"
WRITTEN = harness.ROOT / "training" / "written"
AS_SHIPPED = "bilstm as shipped"
ENCODER = "google-bert/bert-base-uncased"
WITH_ENCODER = " with BERT"


def parse_row_options(description: str | None, rows: Iterable[str]) -> list[str]:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--only", action="append", choices=list(rows), help="rows to compute")
    return parser.parse_args().only or list(rows)


def cross_validate(
    table: str, rows: Sequence[str], folds: Sequence[Fold]
) -> dict[str, list[FoldPredictions]]:
    """Trained folds are kept under benchmarks/work; delete them after changing a method."""
    outcomes: dict[str, list[FoldPredictions]] = {row: [] for row in rows}
    for number, fold in enumerate(folds):
        for row in rows:
            outcomes[row].append(
                _get_cached_predictions(row, fold, WORK / table / f"{row}-{number}.npy")
            )
    return outcomes


def _get_cached_predictions(row: str, fold: Fold, cache_path: Path) -> FoldPredictions:
    method = row.removesuffix(WITH_ENCODER)
    if method not in TRAINABLE:
        return predict_items(load_tagger(read_model(row.split()[0])), fold.test)
    if not cache_path.exists():
        outcome = fold.train_and_predict(
            method, TrainingConfig(encoder=None if method == row else ENCODER)
        )
        cache_path.parent.mkdir(parents=True, exist_ok=True)
        np.save(cache_path, outcome)
    expected, predicted = np.load(cache_path)
    return expected, predicted


def print_scores(
    outcomes: Mapping[str, Sequence[FoldPredictions]], published: Mapping[str, str]
) -> None:
    print_table(
        ["Method", "Precision", "Recall", "F1", "Accuracy", "p", "Published F1"],
        (
            [result.name, *format_result(result), published[result.name]]
            for result in compare_methods(outcomes)
        ),
    )
