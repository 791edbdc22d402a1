"""The shipped training set-up on held-out NegEx-kit reports: python -m benchmarks.kit_folds

The shipped tagger trains on the whole kit, so each fold trains it again without that fold's
reports. The models are kept in the work folder; the first run takes about half an hour.
"""

import sys

import numpy as np

from benchmarks.harness import DATA, ROOT, WORK, run_command
from mercury.negation.methods import SHIPPED, load_tagger
from mercury.negation.research.config import TrainingConfig
from mercury.negation.research.corpora import read_examples
from mercury.negation.research.formats.lines import read_texts
from mercury.negation.research.scoring import Scores, compute_scores, predict_items
from mercury.negation.research.trainers import train_method
from mercury.negation.research.validation import split_folds

FOLDS = 3


def cross_validate() -> Scores:
    assembled, outcomes = WORK / "training", []
    for number, fold in enumerate(
        split_folds(read_examples([DATA / "negex-kit/mentions.jsonl"]), FOLDS, seed=0)
    ):
        model = WORK / f"kit-fold-{number}.onnx"
        if not model.exists():
            run_command(sys.executable, ROOT / "training/assemble.py", DATA, assembled)
            others = [
                *sorted(ROOT.glob("training/written/*.txt")),
                *sorted(assembled.glob("labelled/*")),
            ]
            settings = TrainingConfig(
                unlabelled=read_texts(assembled / "notes.jsonl"),
                checkpoint=model.with_suffix(".checkpoint"),
            )
            model.write_bytes(
                train_method(SHIPPED, [*read_examples(others), *fold.training], settings)
            )
        outcomes.append(predict_items(load_tagger(model.read_bytes()), fold.test))
    return compute_scores(*map(np.concatenate, zip(*outcomes, strict=True)))


if __name__ == "__main__":
    print(cross_validate())
