import json

import pytest
from click.testing import CliRunner

from mercury.cli.negation import negation
from mercury.errors import MercuryError


def run_negation(*arguments):
    result = CliRunner().invoke(negation, [*map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result.stdout


def evaluate_to_json(*arguments):
    return {
        r["name"]: r for r in json.loads(run_negation("evaluate", *arguments, "--format", "json"))
    }


def test_train_show_and_explain(markup_file, tmp_path):
    model = tmp_path / "cascade.model"
    assert "on 120 texts" in run_negation(
        "train", markup_file, "--method", "cascade", "--output", model
    )
    assert "1. anchored" in run_negation("show", model)
    assert "if no <TARGET>  ->  negated (36)" in run_negation("show", model)
    assert run_negation("explain", model, "No sharps but spikes.").splitlines() == [
        "sharps: negated (1. anchored): no <TARGET>",
        "spikes: not negated",
    ]


def test_methods_are_compared_on_the_same_folds(markup_file):
    results = evaluate_to_json(
        markup_file, "--method", "none", "--method", "crf", "--folds", 4, "--curve"
    )
    assert list(results) == ["none", "crf", *(f"crf, 1/{n} of the reports" for n in (2, 4, 8))]
    assert (results["none"]["pooled"]["f1"], results["crf"]["pooled"]["f1"]) == (0, 1)
    assert results["crf"]["p_value"] == 2 / 16
    assert results["crf, 1/8 of the reports"]["pooled"]["f1"] < 1


def test_the_table_of_mentions(markup_file):
    lines = run_negation("evaluate", markup_file, "--model", "negex", "--mentions").splitlines()
    assert lines[1].split()[:4] == ["negex", "100.0", "±", "0.0"]
    assert "of 168 items" in lines[2]


def test_fine_tuning_learns_a_local_cue(tmp_path):
    labelled, model = tmp_path / "site.txt", tmp_path / "site.model"
    findings = ["spikes", "seizures", "slowing", "tremor", "coma", "headache"]
    labelled.write_text("".join(f"[no {{Zilcho}} {f}].\nMuch {f}.\n" for f in findings * 4))
    run_negation("train", labelled, "--from", "bilstm", "--output", model)
    results = evaluate_to_json(labelled, "--model", "bilstm", "--model", model)
    assert results["bilstm"]["pooled"]["f1"] < 0.9 < results[str(model)]["pooled"]["f1"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train FILE --method magic --output MODEL", "choose from bilstm"),
        ("train FILE --method crf --output gone/model", "no folder"),
        ("train FILE --method crf --output FILE", "one of the labelled files"),
        ("train FILE --method crf --from bilstm --output MODEL", "only bilstm is fine-tuned"),
        ("train FILE --from negex --output MODEL", "only a bilstm model"),
        ("train FILE --method crf --encoder bert --output MODEL", "only bilstm-two-stage"),
        ("train FILE --teiresias 5 3 2 --output MODEL", "raise W"),
        ("train FILE --unlabelled FILE --output MODEL", "line 1: expected one JSON object"),
        ("train gone.jsonl --output MODEL", "no such file"),
        ("evaluate FILE --curve", "need a method to train"),
        ("evaluate FILE --model FILE", "not a negation model"),
        ("evaluate FILE --folds 500", "lower --folds"),
        ("show negex", "has no patterns"),
    ],
)
def test_bad_input(arguments, message, markup_file, tmp_path):
    paths = {"FILE": markup_file, "MODEL": tmp_path / "model"}
    with pytest.raises(MercuryError, match=message):
        run_negation(*(paths.get(word, word) for word in arguments.split()))
    assert not paths["MODEL"].exists()
