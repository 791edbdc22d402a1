import random

import numpy as np
import pytest

from mercury.negation.research import embeddings
from mercury.negation.research.markup import parse_markup

TEMPLATES = (
    "[no {No} A] was seen.",
    "There were [no {no} A or B].",
    "The record is [no {without} A].",
    "She [no {denies} any A] today.",
    "[no {No} A] was found, and she [no {denies} B].",
    "Frequent A was seen.",
    "There were A and B.",
    "The record shows A.",
    "She reports some A today.",
    "She has A with B.",
)
FINDINGS = (
    *("spikes", "sharp waves", "seizures", "slowing", "headache"),
    *("triphasic waves", "stroke", "tremor", "spindles", "syncope"),
)


def generate_lines(findings, count):
    rng = random.Random(0)
    for number in range(count):
        a, b = rng.sample(findings, 2)
        yield TEMPLATES[number % len(TEMPLATES)].replace("A", a).replace("B", b)


def generate_random_vectors(sentences, dimension, seed):
    words = sorted({word for sentence in sentences for word in sentence})
    return words, np.random.default_rng(seed).standard_normal((len(words), dimension), np.float32)


@pytest.fixture(autouse=True)
def word2vec(monkeypatch):
    """Replace gensim with random vectors, so that only test_word2vec.py needs an older Python."""
    monkeypatch.setattr(embeddings, "run_word2vec", generate_random_vectors)


@pytest.fixture(scope="session")
def training_examples():
    return [parse_markup(line, str(n // 4)) for n, line in enumerate(generate_lines(FINDINGS, 120))]


@pytest.fixture(scope="session")
def test_examples():
    """The same templates, filled with findings that are absent from the training examples."""
    return [parse_markup(line) for line in generate_lines(["migraine", "coma", "dementia"], 20)]


@pytest.fixture
def markup_file(tmp_path):
    path = tmp_path / "labelled.txt"
    path.write_text("\n".join(generate_lines(FINDINGS, 120)), "utf-8")
    return path
