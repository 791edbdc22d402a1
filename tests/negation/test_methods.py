import io
import pickle
import subprocess
import sys

import numpy as np
import pytest

from mercury.errors import MercuryError
from mercury.negation.methods import TRAINABLE, load_tagger, read_model
from mercury.negation.model_archive import SavedModel, serialize_model
from mercury.negation.research.config import TrainingConfig
from mercury.negation.research.examples import NEGATION_ONLY, UNLABELLED, Example
from mercury.negation.research.markup import parse_markup
from mercury.negation.research.per_mention.contexts import attach_mentions
from mercury.negation.research.scoring import compute_scores, predict_items
from mercury.negation.research.trainers import train_method
from mercury.text.lexicon.concepts import load_builtin_lexicon
from mercury.text.segmentation.layout import segment_texts
from mercury.text.tags import ABSENT, CERTAINTY, CUE, FAMILY, POSSIBLE

EDGE_CASE_TEXTS = ["", "?", "No spikes", "Not seen:\n- spikes\n- coma", "no " + "spikes, " * 300]


@pytest.fixture(scope="module")
def get_model(training_examples):
    models = {}

    def get_model(method):
        if method not in models:
            epochs = 6 if method.startswith("bi") else None
            models[method] = train_method(method, training_examples, TrainingConfig(epochs=epochs))
        return models[method]

    return get_model


def find_negated_words(tagger, text):
    layout = segment_texts([text])
    negated = tagger.tag(layout) & CERTAINTY == ABSENT
    return " ".join(np.array(layout.tokens.words)[negated])


@pytest.mark.parametrize("method", TRAINABLE)
def test_method_generalizes_to_unseen_findings(method, get_model, test_examples):
    mentions = attach_mentions(test_examples, load_builtin_lexicon())
    scores = compute_scores(*predict_items(load_tagger(get_model(method)), mentions))
    assert scores.items == 28
    assert scores.f1 >= 0.9  # calling everything negated scores 0.67


@pytest.mark.parametrize("method", TRAINABLE)
def test_tags_do_not_depend_on_the_batch(method, get_model, test_examples):
    tagger, texts = (
        load_tagger(get_model(method)),
        [*EDGE_CASE_TEXTS, *(e.text for e in test_examples[:10])],
    )
    batch_tags = tagger.tag(segment_texts(texts))
    assert batch_tags.dtype == np.uint8
    assert batch_tags.tolist() == [
        tag for text in texts for tag in tagger.tag(segment_texts([text]))
    ]
    assert tagger.tag(segment_texts([])).tolist() == []


@pytest.mark.parametrize("method", ["bilstm-plain", "bilstm-two-stage", "crf", "lingscope"])
def test_per_token_methods_find_cue_and_scope(method, get_model):
    tags = load_tagger(get_model(method)).tag(segment_texts(["There were no spikes or tremor."]))
    assert tags.tolist() == [0, 0, ABSENT | CUE, ABSENT, ABSENT, ABSENT, 0]


@pytest.mark.parametrize("method", ["cascade", "mtadl", "mention-crf", "hmm"])
def test_per_mention_methods_tag_only_concepts(method, get_model):
    text = "There were no sharp waves or spikes."
    assert find_negated_words(load_tagger(get_model(method)), text) == "sharp waves spikes"


@pytest.mark.parametrize("method", ["birnn", "lingscope", "cascade", "mtadl"])
def test_training_is_deterministic(method, get_model, training_examples):
    epochs = 6 if method == "birnn" else None
    assert train_method(method, training_examples, TrainingConfig(epochs=epochs)) == get_model(
        method
    )


def test_a_model_keeps_its_lexicon(training_examples, get_model):
    rows = [{"concept": "zorblax", "type": "problem"}]
    extended = load_tagger(train_method("cascade", training_examples, TrainingConfig(lexicon=rows)))
    assert find_negated_words(extended, "No zorblax was seen.") == "zorblax"
    assert find_negated_words(load_tagger(get_model("cascade")), "No zorblax was seen.") == ""


def test_a_given_span_is_judged_though_the_lexicon_lacks_it(get_model):
    example = Example("No zorblax", bytes([ABSENT]) * 10, mentions=((3, 10),))
    assert predict_items(load_tagger(get_model("cascade")), [example])[1].tolist() == [ABSENT]


def test_mtadl_learns_the_other_attributes(training_examples):
    lines = ["[maybe {Possible} stroke].", "Her [kin {father} had migraine]."] * 15
    tagger = load_tagger(
        train_method("mtadl", [*training_examples, *map(parse_markup, lines)], TrainingConfig())
    )
    tags = tagger.tag(segment_texts(["Possible tremor.", "Her father had syncope."]))
    assert tags[tags > 0].tolist() == [POSSIBLE, FAMILY]


def test_the_two_stage_bilstm_reads_an_encoder(training_examples, test_examples, tmp_path):
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    words = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        *segment_texts([e.text for e in training_examples]).tokens.vocabulary,
    ]
    (tmp_path / "vocab.txt").write_text("\n".join(words), "utf-8")
    BertTokenizer.from_pretrained(tmp_path).save_pretrained(tmp_path)
    torch.manual_seed(0)
    sizes = {"num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 32}
    BertModel(BertConfig(vocab_size=100, hidden_size=32, **sizes)).save_pretrained(tmp_path)
    config = TrainingConfig(epochs=5, encoder=str(tmp_path))
    model = train_method("bilstm-two-stage", training_examples, config)
    assert compute_scores(*predict_items(load_tagger(model), test_examples)).f1 >= 0.9
    assert train_method("bilstm-two-stage", training_examples, config) == model
    with pytest.raises(MercuryError, match="no encoder"):
        train_method(
            "bilstm-two-stage", training_examples, TrainingConfig(encoder=str(tmp_path / "gone"))
        )


def test_invalid_model_files_are_refused(get_model):
    pickled = io.BytesIO()
    np.savez(pickled, record=np.array([{"method": "crf"}], object))
    valid_model = get_model("crf")
    invalid_models = [b"", b"words", b'{"method": "x"}', pickle.dumps([1]), pickled.getvalue()]
    invalid_models += [
        valid_model[:-50],
        valid_model[:500] + b"?" * 9 + valid_model[509:],
        serialize_model("cascade", SavedModel()),
    ]
    for model in invalid_models:
        with pytest.raises(MercuryError, match="not a negation model"):
            load_tagger(model)


def test_untrained_method_error_gives_the_command():
    with pytest.raises(MercuryError, match="--method cascade --output"):
        read_model("cascade")


@pytest.mark.parametrize(
    ("method", "example", "remedy"),
    [
        ("cascade", parse_markup("[no {No} spikes]."), "both negated and affirmed"),
        ("hmm", parse_markup("Nothing here."), "both negated and affirmed"),
        ("lingscope", parse_markup("[no No spikes]."), "cues"),
        ("crf", Example("no x", bytes([UNLABELLED] * 3 + [NEGATION_ONLY | ABSENT])), "scopes"),
    ],
)
def test_insufficient_labels_are_refused(method, example, remedy):
    with pytest.raises(MercuryError, match=remedy):
        train_method(method, [example], TrainingConfig())


@pytest.mark.parametrize("method", ["cascade", "cascade-teiresias", "tree"])
def test_two_sentences_give_a_model_that_negates_nothing(method):
    examples = [parse_markup("[no {No} spikes]."), parse_markup("Spikes.")]
    tagger = load_tagger(train_method(method, examples, TrainingConfig()))
    assert find_negated_words(tagger, "Frequent spikes.") == ""


def test_a_cascade_runs_without_the_research_extra(get_model):
    code = (
        "import sys; from mercury.negation.methods import load_tagger;"
        "load_tagger(sys.stdin.buffer.read());"
        "sys.exit(bool({'torch', 'sklearn', 'scipy', 'pycrfsuite'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", code], input=get_model("cascade"), check=True)


@pytest.mark.parametrize("method", ["cascade", "lingscope"])
def test_a_model_indexes_reports_and_reads_questions(method, get_model, index_of, tmp_path):
    (tmp_path / "model").write_bytes(get_model(method))
    reports = "She has tremor with syncope.", "She has tremor. She denies any syncope today."
    index = index_of(*reports, negation=tmp_path / "model")
    assert [p.patient_id for p in index.search("syncope").patients] == ["P0"]
    assert [p.patient_id for p in index.search("tremor without syncope").patients] == ["P1"]
