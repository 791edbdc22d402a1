"""Word2vec vectors that initialize a network's embedding table."""

import json
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from uv import find_uv_bin

from mercury.arrays import Array
from mercury.errors import MercuryError
from mercury.text.segmentation.tokens import split_words
from mercury.text.word_features import get_word_shape

_SCRIPT_PATH = Path(__file__).with_name("scripts") / "train_word2vec.py"


def learn_vectors(texts: Sequence[str], dimension: int, seed: int) -> tuple[list[str], Array]:
    """Return the most frequent words and their vectors, with zero mean and unit variance."""
    sentences = [[get_word_shape(word) for word in split_words(text)] for text in texts]
    words, vectors = run_word2vec(sentences, dimension, seed)
    vectors -= vectors.mean(axis=0)
    return words, vectors / max(float(np.std(vectors)), 1e-6)


def run_word2vec(sentences: list[list[str]], dimension: int, seed: int) -> tuple[list[str], Array]:
    """Run gensim in a subprocess under Python 3.11 to 3.13; uv installs it on first use.

    `sentences` is patient text, so it goes through a pipe and never to a temporary file.
    """
    process = subprocess.run(
        [find_uv_bin(), "run", "--quiet", "--script", _SCRIPT_PATH],
        input=json.dumps({"sentences": sentences, "dimension": dimension, "seed": seed}).encode(),
        capture_output=True,
        # PYTHONPATH may name packages that were built for this interpreter's version.
        env={name: value for name, value in os.environ.items() if name != "PYTHONPATH"},
    )
    if process.returncode:
        cause = " ".join(process.stderr.decode(errors="replace").split())[-400:]
        raise MercuryError(
            "word2vec needs Python 3.11, 3.12 or 3.13 and, on first use, a package"
            f" index from which to install gensim. `uv run --script {_SCRIPT_PATH}` failed: {cause}"
        )
    response = json.loads(process.stdout)
    return response["words"], np.array(response["vectors"], np.float32)
