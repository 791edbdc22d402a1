"""gensim in its own environment. These are the only tests that need Python 3.11 to 3.13."""

import json
import os
import subprocess

import numpy as np
import pytest
from uv import find_uv_bin

from mercury.errors import MercuryError
from mercury.negation.research.embeddings import learn_vectors
from mercury.negation.research.network import from_onnx


@pytest.fixture
def word2vec():
    """Override the fixture of conftest.py, so that the real script runs."""


@pytest.fixture
def older_python():
    lookup = [find_uv_bin(), "python", "find", "--no-project", ">=3.11,<3.14"]
    is_missing = subprocess.run(lookup, capture_output=True).returncode != 0
    if is_missing and not os.environ.get("MERCURY_REQUIRE_WORD2VEC"):
        pytest.skip("gensim needs Python 3.11 to 3.13, and none is installed")


def test_words_with_shared_contexts_get_similar_vectors(older_python):
    texts = [f"frequent {finding} were recorded overnight" for finding in ("spikes", "sharps")]
    texts += [f"she takes {drug} twice daily" for drug in ("keppra", "dilantin")]
    words, vectors = learn_vectors(texts * 200, 16, 0)
    spikes, sharps, keppra = (vectors[words.index(w)] for w in ("spikes", "sharps", "keppra"))
    assert vectors.shape == (len(words), 16)
    assert spikes @ sharps > 0 > spikes @ keppra
    assert np.array_equal(learn_vectors(texts * 200, 16, 0)[1], vectors)


def test_train_adds_unlabelled_words_to_the_vocabulary(
    older_python, command, markup_file, tmp_path
):
    unlabelled, model = tmp_path / "notes.jsonl", tmp_path / "model"
    unlabelled.write_text(json.dumps({"text": "Zorblax was seen."}))
    options = "--unlabelled", unlabelled, "--epochs", 1, "--output", model
    status, _, stderr = command("negation", "train", markup_file, *options)
    assert status == 0, stderr
    assert "zorblax" in from_onnx(model.read_bytes())[0].words


def test_missing_interpreter_is_reported(monkeypatch, tmp_path):
    monkeypatch.setenv("UV_PYTHON", str(tmp_path / "missing-python"))
    with pytest.raises(MercuryError, match=r"needs Python 3\.11, 3\.12 or 3\.13.*missing-python"):
        learn_vectors(["No spikes."], 16, 0)
