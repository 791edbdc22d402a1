import json
from pathlib import Path

import numpy as np
import pytest

import mercury
from mercury.negation.bilstm import BiLstmTagger
from mercury.negation.methods import load_tagger, read_model
from mercury.negation.research.config import TrainingConfig
from mercury.negation.research.markup import parse_markup
from mercury.text.segmentation.layout import segment_texts

# Model-written and model-labelled; each is a kind of fault that clinical taggers are known for.
CASES = [
    json.loads(line)
    for line in Path(__file__).with_name("hard-cases.jsonl").read_text().splitlines()
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["kind"][:50])
def test_hard_cases(case):
    [row] = mercury.annotate({name: case[name] for name in ("text", "start", "end")})
    assert {name: row[name] for name in case if name != "kind"} | {"kind": case["kind"]} == case


@pytest.mark.parametrize(
    ("text", "assertion"),
    [
        ("There is no evidence of <blorfication>.", "absent"),
        ("Slowing withuot <spikes>.", "absent"),
        ("FAMILY HISTORY:\nNothing much.\nOnly <migraine>.", "family"),
        ("No family history of <epilepsy>.", "family"),
        ("Her mother noticed <staring spells>.", "present"),
        ("There are no periods of <burst suppression>.", "absent"),
        ("No discharges, including <spike and wave>, are seen.", "absent"),
        ("ID: 70F, pancreatitis (no EtOH history), DM, <heart failure>, now septic.", "present"),
        ("No spikes (nor sharp waves), <slowing> or seizures.", "absent"),
        ("A non<diabetic> woman.", "absent"),
        ("This pattern can be seen in <uremia>.", "hypothetical"),
    ],
)
def test_assertions(text, assertion):
    plain = text.replace("<", "").replace(">", "")
    [row] = mercury.annotate({"text": plain, "start": text.index("<"), "end": text.index(">") - 1})
    assert row["assertion"] == assertion


@pytest.fixture(scope="module")
def texts(sample):
    return [
        json.loads(line)["text"] for line in (sample / "reports.jsonl").read_text().splitlines()
    ]


def test_tags_are_the_same_alone_and_in_a_batch(texts):
    tagger = load_tagger(read_model("bilstm"))
    alone = np.concatenate([tagger.tag(segment_texts([text])) for text in texts])
    assert alone.any()
    assert np.array_equal(alone, tagger.tag(segment_texts(texts)))


def test_the_model_is_small_and_onnx_agrees_with_torch(texts):
    import torch

    from mercury.negation.research.network import from_onnx
    from mercury.text.word_features import FIRST_WORD, compute_word_features

    model = read_model("bilstm")
    assert len(model) < 10_000_000
    network = from_onnx(model)[0].eval()
    layout = segment_texts(
        ["No spikes but possible sharp waves and a history of stroke in her father"]
    )
    rows = {word: row for row, word in enumerate(network.words, FIRST_WORD)}
    features = torch.tensor(compute_word_features(layout.tokens.words, rows, False))[:, None]
    certainties = network(features, torch.tensor([len(features)]))[:, 0, :4].argmax(dim=1).tolist()
    assert len(set(certainties)) == 3
    assert (BiLstmTagger(model).tag(layout) & 3).tolist() == certainties


def test_training_is_seeded_and_resumes_from_its_checkpoint(tmp_path):
    from mercury.negation.research.training import train_model

    examples = [
        parse_markup(line) for line in ["[no {No} spikes] but slowing.", "Spikes are seen."] * 10
    ]

    def interrupt_halfway(message):
        if message.startswith("epoch 3"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_model(
            examples,
            TrainingConfig(epochs=4, checkpoint=tmp_path / "saved", progress=interrupt_halfway),
        )
    messages = []
    resumed = train_model(
        examples, TrainingConfig(epochs=4, checkpoint=tmp_path / "saved", progress=messages.append)
    )
    assert len(messages) == 2
    assert resumed == train_model(examples, TrainingConfig(epochs=4))


def test_the_shipped_tagger_is_one_instance_after_cache_eviction():
    shipped_tagger = load_tagger(read_model("bilstm"))
    load_tagger.cache_clear()
    assert load_tagger(read_model("bilstm")) is shipped_tagger
