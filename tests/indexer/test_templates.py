import json

import pytest

import mercury

BOILERPLATE = "Triphasic waves are seen in the frontal region."


def make_record(number, text):
    return {"report_id": f"R{number}", "patient_id": f"P{number}", "text": text}


def get_members(directory, question="triphasic waves"):
    return sorted(mercury.open_index(directory).search(question, None).patient_ids.tolist())


@pytest.fixture
def directory(tmp_path):
    texts = [
        f"FINDINGS: {BOILERPLATE} Left temporal spikes.",
        f"FINDINGS: No spikes.\n{BOILERPLATE.upper()}",
        "FINDINGS: No spikes. " + BOILERPLATE.replace(" are ", "\n are "),
        "FINDINGS: No spikes. There are abundant triphasic waves.",
    ]
    mercury.build_index([make_record(*pair) for pair in enumerate(texts)], tmp_path)
    return tmp_path


def test_only_repeated_sentences_that_give_findings_are_listed(directory):
    [sentence] = mercury.open_index(directory).list_templates().sentences
    assert (sentence.text, sentence.reports, sentence.patients) == (BOILERPLATE, 3, 3)
    assert (sentence.concepts, sentence.marked) == (["triphasic waves"], False)


def test_a_mark_applies_to_stored_and_later_reports_until_it_is_removed(directory):
    [sentence] = mercury.open_index(directory).list_templates().sentences
    assert mercury.mark_templates(directory, mark=sentence.id).reannotated == 3
    assert get_members(directory) == ["P3"]
    assert get_members(directory, '"frontal region"') == []
    index = mercury.open_index(directory)
    [evidence] = index.search("left temporal spikes").patients[0].evidence
    assert (
        index.reports("P0")[0]["text"][evidence.start : evidence.end] == evidence.text == "spikes"
    )
    [listed] = index.list_templates().sentences
    assert (listed.text, listed.reports, listed.marked) == (BOILERPLATE, 3, True)
    assert b"Triphasic" not in (directory / "manifest.json").read_bytes()

    mercury.build_index(make_record(4, BOILERPLATE), directory)
    mercury.build_index(None, directory, rebuild=True)
    assert get_members(directory) == ["P3"]
    mercury.build_index(
        [make_record(5, BOILERPLATE), make_record(6, "Spikes.")],
        directory,
        rebuild=True,
        force=True,
    )
    assert get_members(directory) == []
    assert mercury.mark_templates(directory, unmark=[sentence.id]).reannotated == 1
    assert get_members(directory) == ["P5"]


@pytest.mark.parametrize("option", ["mark", "unmark"])
def test_an_unknown_id_changes_nothing(directory, option):
    version = mercury.open_index(directory).info().version
    with pytest.raises(mercury.MercuryError, match="0123abcd"):
        mercury.mark_templates(directory, **{option: "0123abcd"})
    assert mercury.open_index(directory).info().version == version


def test_the_command_lists_and_marks(directory, command):
    [sentence] = json.loads(command("templates", "--index", directory, "--json")[1])["sentences"]
    assert f"{BOILERPLATE} [triphasic waves]" in command("templates", "--index", directory)[1]
    assert command("templates", "--index", directory, "--mark", sentence["id"])[:2] == (
        0,
        "3 reports annotated again.\n",
    )
    assert f"{BOILERPLATE} [marked]" in command("templates", "--index", directory)[1]
