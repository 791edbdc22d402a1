import json
from itertools import groupby

import pytest

import mercury
from mercury.errors import MercuryError
from mercury.negation.methods import load_tagger, read_model
from mercury.negation.research.corpora import read_examples
from mercury.negation.research.examples import NEGATION_ONLY, UNLABELLED
from mercury.negation.research.scoring import compute_scores, predict_items
from mercury.text.tags import ABSENT, CUE, FAMILY, HISTORICAL, POSSIBLE

BIOSCOPE = """<?xml version="1.0" encoding="utf-8"?>
<!DOCTYPE Annotation PUBLIC "-//BIOSCOPE//DTD" "BioScope.dtd">
<Annotation><Document><DocumentPart>
<sentence>It <xcope id="1"><cue type="speculation" ref="1">may</cue> <xcope id="2"><cue
 type="negation" ref="2">not</cue> bind</xcope> here</xcope>.</sentence>
<sentence>Plain.</sentence></DocumentPart></Document>
<Document><sentence>A &amp; B.</sentence></Document></Annotation>"""
NEGATED, AFFIRMED = NEGATION_ONLY | ABSENT, NEGATION_ONLY


@pytest.fixture
def read_content(tmp_path):
    def read_content(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_examples([tmp_path / name])

    return read_content


def list_labelled_spans(example):
    runs = groupby(zip(example.text, example.labels, strict=True), lambda pair: pair[1])
    fragments = [("".join(character for character, _ in run), label) for label, run in runs]
    return [(text, label) for text, label in fragments if label not in (0, UNLABELLED)]


def test_bioscope(read_content):
    first, second, third = read_content("a.xml", BIOSCOPE)
    assert list_labelled_spans(first) == [
        *(("may", POSSIBLE | CUE), (" ", POSSIBLE)),
        *(("not", ABSENT | CUE), (" bind", ABSENT), (" here", POSSIBLE)),
    ]
    assert third.text == "A & B."
    assert first.group == second.group != third.group


def test_the_bioscope_abstracts(shared):
    examples = read_examples([shared / "bioscope" / "abstracts.xml"])
    assert (len(examples), len({example.group for example in examples})) == (11_871, 1_273)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_brat_scopes(read_content, tmp_path, newline):
    (tmp_path / "a.txt").write_bytes(f"EEG{newline}No spikes.".encode())
    (example,) = read_content("a.ann", "T1\tNegation 4 6\tNo\nT2\tScope 4 13\tNo spikes\n")
    assert list_labelled_spans(example) == [("No", ABSENT | CUE), (" spikes", ABSENT)]
    assert read_examples([tmp_path]) == read_examples([tmp_path / "a.txt"]) == [example]


@pytest.mark.parametrize(
    "link",
    [
        "A1\tNegated T2",
        "A1\tPolarity T2 negative\nA2\tNegated T3 false",
        "R1\tHas_negation Arg1:T2 Arg2:T1",
        "E1\tNegation:T1 Negates:E2\nE2\tFinding:T2",
    ],
)
def test_brat_mentions(read_content, tmp_path, link):
    (tmp_path / "a.txt").write_text("No spikes but coma")
    entities = "T1\tNegation 0 2\tNo\nT2\tFinding 3 9\tspikes\nT3\tFinding 14 18\tcoma\n"
    (example,) = read_content("a.ann", entities + link)
    assert list_labelled_spans(example) == [("spikes", NEGATED), ("coma", AFFIRMED)]
    assert sorted(example.mentions) == [(3, 9), (14, 18)]


def test_a_discontinuous_brat_scope(read_content, tmp_path):
    (tmp_path / "a.txt").write_text("Spikes, he said, are absent")
    (example,) = read_content("a.ann", "T1\tAbsent 0 6;17 27\tSpikes are absent")
    assert list_labelled_spans(example) == [("Spikes", ABSENT), ("are absent", ABSENT)]


def test_brat_offsets_must_fit_the_text(read_content, tmp_path):
    (tmp_path / "a.txt").write_text("So: spikes")
    with pytest.raises(MercuryError, match="offsets do not fit"):
        read_content("a.ann", "T1\tFinding 3 9\tspikes")


def test_docbin(read_content):
    from spacy.tokens import Doc, DocBin, Span
    from spacy.vocab import Vocab

    scoped, named = (Doc(Vocab(), ["No", "spikes", "but", "coma"]) for _ in range(2))
    scoped.spans["scopes"] = [Span(scoped, 0, 2, "absent"), Span(scoped, 3, 4, "family historical")]
    scoped.spans["cues"] = [scoped[:1]]
    named.ents = [Span(named, 1, 2, "FINDING"), Span(named, 3, 4, "FINDING")]
    Span.set_extension("negex", default=False, force=True)
    named.ents[0]._.negex = True
    named.user_data["report_id"] = "R7"
    first, second = read_content(
        "a.spacy", DocBin(store_user_data=True, docs=[scoped, named]).to_bytes()
    )
    assert list_labelled_spans(first) == [
        ("No", ABSENT | CUE),
        (" spikes", ABSENT),
        ("coma", FAMILY | HISTORICAL),
    ]
    assert list_labelled_spans(second) == [("spikes", NEGATED), ("coma", AFFIRMED)]
    assert second.group == "R7"


def test_docbin_from_our_spacy_component(read_content):
    import spacy
    from spacy.tokens import DocBin

    from mercury.spacy_component import Annotator

    doc = Annotator("negex", [])(spacy.blank("en")("No spikes but possible stroke."))
    (example,) = read_content("a.spacy", DocBin(store_user_data=True, docs=[doc]).to_bytes())
    assert list_labelled_spans(example) == [("spikes", ABSENT), ("stroke", POSSIBLE)]


def test_offsets_as_a_data_frame_writes_them(read_content):
    (example,) = read_content(
        "a.jsonl", '{"text": "No coma", "start": 3.0, "end": "7", "negated": 1}'
    )
    assert list_labelled_spans(example) == [("coma", NEGATED)]


def test_annotate_output_round_trips(read_content):
    rows = [
        {"report_id": "R1", "text": "No family history of epilepsy. Possible stroke. No spikes."},
        {"report_id": "R2", "text": "There were no seizures.", "start": 14, "end": 22},
    ]
    examples = read_content(
        "a.jsonl", "\n".join(map(json.dumps, mercury.annotate(rows, negation="negex")))
    )
    assert [example.group for example in examples] == ["R1", "R2"]
    assert list_labelled_spans(examples[1]) == [("seizures", ABSENT)]
    scores = compute_scores(*predict_items(load_tagger(read_model("negex")), examples))
    assert (scores.items, scores.f1, scores.assertion_accuracy) == (10, 1, 1)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", '\n{"text": "secret"}', "line 2: expected one JSON object"),
        ("a.jsonl", "secret", "line 1: expected"),
        ("a.jsonl", '{"text": "secret", "start": 2, "end": 9, "negated": true}', "outside"),
        ("a.jsonl", '{"text": "secret", "start": 0, "end": 6, "negated": "false"}', "true or"),
        ("a.jsonl", '{"text": "secret", "start": 0, "end": 6, "assertion": "secret"}', "one of"),
        ("a.jsonl", '{"text": "secret", "start": 0.5, "end": 6, "negated": true}', "expected"),
        ("a.txt", "[no secret", "line 1: a missing"),
        ("a.csv", "text,label\nsecret,1", "nothing in it is marked"),
        ("a.txt", "", "no labelled text"),
        ("a.xml", "<secret", "not BioScope XML"),
        ("a.xml", '<!DOCTYPE a [<!ENTITY b "secret">]><a>&b;</a>', "not BioScope XML"),
        ("a.ann", "T1\tFinding 0 6\tsecret", "a.txt: no such file"),
        ("a.spacy", "secret", "not a spaCy DocBin"),
    ],
)
def test_errors_do_not_quote_the_text(read_content, name, content, message):
    with pytest.raises(MercuryError, match=message) as error:
        read_content(name, content)
    assert "secret" not in str(error.value).rpartition(name[:2])[2]
