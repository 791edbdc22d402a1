import csv
import io
import math
import zipfile

import openpyxl
import pytest

import mercury
from mercury.ranking.export import spreadsheets

Q1 = "History of seizures and EEG with TIRDA without sharps, spikes, or electrographic seizures"


def get_members(index, question, **options):
    return [p.patient_id for p in index.search(question, None, **options) if p.tier == "match"]


def test_the_papers_first_question(index_of):
    index = index_of(
        "This is a 52-year-old man with 3 seizures. Abnormal EEG due to right temporal slowing as well as "
        "right temporal intermittent rhythmic delta activity, (TIRDA). No sharps, spikes, and "
        "electrographic seizures were seen in this recording.",
        "A 38-year-old woman with a history of right MCA stroke admitted to evaluate for seizures. There "
        "is TIRDA noted in the right anterior temporal region. There were no sharps but spikes on the right.",
    )
    first, second = index.search(Q1, near=True).patients
    assert [(first.patient_id, first.tier), (second.patient_id, second.tier)] == [
        ("P0", "match"),
        ("P1", "near"),
    ]
    assert [(e.text, e.section, e.cue) for e in first.outcomes[3].evidence] == [
        ("spikes", "description", "No")
    ]
    assert [outcome.status for outcome in second.outcomes] == [
        "possible",
        "present",
        "absent",
        "present",
        "unmentioned",
    ]


def test_real_reports(shared, tmp_path):
    mercury.build_index(shared / "eeg-real", tmp_path)
    index = mercury.open_index(tmp_path)
    assert index.search("left temporal spikes").patient_ids.tolist() == ["mt2474"]
    assert {"mt1162", "mt1167"} <= set(
        get_members(index, "normal EEG without epileptiform activity")
    )
    assert "mt2474" in get_members(index, "abnormal EEG")
    assert "mt2474" not in get_members(index, "abnormal EEG without spikes")


def test_bm25f_by_hand(index_of):
    index = index_of(
        "DESCRIPTION: Spikes are seen.\nIMPRESSION: Rare spikes.",
        "DESCRIPTION: Spikes and more spikes.",
        "DESCRIPTION: No spikes.",
        "DESCRIPTION: Slowing.",
    )
    idf = math.log(1 + (4 - 2 + 0.5) / (2 + 0.5))
    # Sections are pooled before the one saturation; a header counts towards its section's length.
    pooled = [1.5 / (0.5 + 0.5 * 4 / 90) + 3 / (0.5 + 0.5 * 3 / 25), 2 * 1.5 / (0.5 + 0.5 * 5 / 90)]
    scores = index.search("spikes").scores
    assert scores == pytest.approx([idf * tf / (tf + 1.2) for tf in pooled], rel=1e-4)
    assert scores == pytest.approx([0.6049, 0.5723], abs=1e-4)


def test_exclusions_rank_stated_absent_then_unmentioned_then_possible(index_of):
    index = index_of(
        "FINDINGS: Slowing, slowing. Possible spikes.",
        "FINDINGS: Slowing, slowing.",
        "FINDINGS: Slowing. No spikes.",
    )
    assert get_members(index, "slowing without spikes") == ["P2", "P1", "P0"]
    assert get_members(index, "slowing with explicitly no spikes") == ["P2"]


def test_disputed_subgroups_are_possible_unless_asked_for(index_of):
    index = index_of("FINDINGS: Left LPDs.", "FINDINGS: Spikes.", "FINDINGS: Sharps.")
    criteria = index.parse("epileptiform discharges")
    assert index.search(criteria).counts == {"match": 2, "possible": 1}
    assert "periodic discharges" in index.search(criteria).reading[0].note
    finding = criteria.criteria[0].any_of[0]
    finding.disputed, finding.omit, finding.omit_terms = True, ["spike"], ["sharps"]
    assert get_members(index, criteria) == ["P0"]


def test_free_words_meet_in_one_clause_in_any_form(index_of):
    index = index_of(
        "The aorta is tortuous.",
        "Aortic tortuosity.",
        "The aorta is wide; a vein is tortuous.",
        "No tortuous aorta.",
    )
    cohort = index.search("tortuous aorta", near=True)
    assert {p.patient_id: p.tier for p in cohort} == {"P0": "match", "P1": "match", "P2": "near"}
    assert get_members(index_of("Left effusion and right scarring."), "left scarring") == []


def test_words_that_go_together_in_the_archive_rank_the_near_tier(index_of):
    index = index_of(
        *["Megacolon. The bowel is dilated."] * 4, "Dilated bowel.", *["The bowel is fine."] * 30
    )
    assert index.search("megacolon", near=True).patients[4].patient_id == "P4"


def test_an_unknown_word_gets_a_warning_and_a_guess(sample_index):
    assert sample_index.search("spindels").warnings == [
        "'spindels' is in no report. Did you mean 'spindles'?"
    ]


def test_order_in_time_and_scope_on_the_sample(sample_index):
    assert "B079" not in get_members(sample_index, "electrographic seizures in comatose patients")
    assert "B079" in get_members(
        sample_index, "electrographic seizures in comatose patients", scope="patient"
    )
    assert "B079" not in get_members(sample_index, "electrographic seizures after LPDs")
    assert "B079" in get_members(sample_index, "LPDs within 19 days after electrographic seizures")
    assert "B079" not in get_members(
        sample_index, "LPDs within 18 days after electrographic seizures"
    )
    assert "B002" not in get_members(sample_index, "normal EEG in a comatose patient")
    later = get_members(sample_index, "normal first EEG and epileptiform discharges later")
    assert "A035" in later and "A015" not in later


def test_most_were_never_tested_for_a_photoparoxysmal_response(sample_index):
    cohort = sample_index.search("generalized spike and wave without a photoparoxysmal response")
    [split] = cohort.study.exclusions
    assert split.procedure == "photic stimulation"
    assert split.procedure_undocumented > cohort.counts["match"] / 2
    assert sum(split.patients.values()) == cohort.counts["match"]


def test_a_measured_value_is_counted_honestly(index_of):
    index = index_of(
        *(
            f"FINDINGS: {text}."
            for text in ["PDR 7 Hz", "PDR 7-9 Hz", "PDR 10 Hz", "No PDR", "Spikes"]
        )
    )
    cohort = index.search("PDR < 8 Hz")
    assert cohort.counts == {"match": 1, "possible": 1}
    assert cohort.study.attrition[1].lost == {
        "possible": 1,
        "absent": 1,
        "other value": 1,
        "unmentioned": 1,
    }


def test_reports_without_a_date_are_counted_apart(index_of):
    lpds, seizure = "FINDINGS: LPDs.", "FINDINGS: A seizure was recorded."
    index = index_of(
        {"patient_id": "dated", "text": lpds, "date": "2020-01-01"},
        {"patient_id": "dated", "text": seizure, "date": "2020-01-02"},
        {"patient_id": "undated", "text": lpds, "date": "2020-01-01"},
        {"patient_id": "undated", "text": seizure},
    )
    cohort = index.search("seizures after LPDs")
    assert (cohort.patient_ids.tolist(), cohort.study.undated) == (["dated"], 1)
    cohort = index.search("LPDs not followed by seizures")
    assert (cohort.patient_ids.tolist(), cohort.study.undated_members) == (["undated"], 1)


def test_why_names_what_kept_a_patient_out(sample_index):
    why = sample_index.why("electrographic seizures in comatose patients", "B079")
    [outcome] = why.kept_out_by
    assert (why.tier, outcome.wording, outcome.status) == (None, "comatose", "unmentioned")
    assert {evidence.report_id for evidence in outcome.elsewhere} == {"B079-2"}


def test_a_starting_population(sample_index):
    criteria = sample_index.parse("LPDs")
    criteria.population = ["B079", "A002", "nobody"]
    cohort = sample_index.search(criteria)
    assert (cohort.patient_ids.tolist(), cohort.unknown_patients) == (["B079"], ["nobody"])
    assert cohort.study.attrition[0].patients == 2
    assert cohort.why("A001").reason == "Not in the starting population."


def test_evidence_offsets_point_into_the_report(sample_index):
    for patient in sample_index.search("focal slowing without sharp waves", None):
        texts = {
            report["report_id"]: report["text"]
            for report in sample_index.reports(patient.patient_id)
        }
        for evidence in patient.evidence:
            text = texts[evidence.report_id]
            assert text[evidence.start : evidence.end] == evidence.text
            assert text[evidence.sentence_start :].startswith(evidence.sentence)
            assert evidence.cue is None or text[evidence.cue_start :].startswith(evidence.cue)


def test_suggestions_complete_the_end_of_a_question(sample_index):
    [first, *_] = sample_index.suggest("slowing without tripha")
    assert (first.concept, first.replaces) == ("triphasic waves", 6)


def test_exports_are_whole_and_carry_the_criteria(sample_index, tmp_path):
    cohort = sample_index.search("focal slowing without sharp waves", limit=1)
    table, about = mercury.export(cohort, tmp_path / "cohort.csv")
    assert len(table.read_text("utf-8-sig").splitlines()) == 1 + sum(cohort.counts.values()) > 20
    facts = dict(csv.reader(io.StringIO(about.read_text("utf-8-sig"))))
    assert facts["index version"] == cohort.index_version
    assert int(facts["match patients"]) == cohort.counts["match"]
    assert mercury.Criteria.from_json(facts["criteria JSON"]) == cohort.criteria


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_an_export_overwrites_only_an_earlier_export(sample_index, tmp_path, name):
    cohort = sample_index.search("LPDs")
    assert mercury.export(cohort, tmp_path / name) == mercury.export(
        cohort, tmp_path / name, "reports"
    )
    (tmp_path / name).write_text("patient_id,text\n")
    with pytest.raises(mercury.MercuryError, match="Mercury did not write it"):
        mercury.export(cohort, tmp_path / name)
    assert (tmp_path / name).read_text() == "patient_id,text\n"


def test_a_long_table_goes_on_over_several_sheets(sample_index, tmp_path, monkeypatch):
    monkeypatch.setattr(spreadsheets, "_ROWS_PER_SHEET", 128)
    mercury.export(sample_index.search("spikes"), tmp_path / "all.xlsx", "reports")
    book = openpyxl.load_workbook(tmp_path / "all.xlsx")
    assert {sheet.title: sheet.max_row - 1 for sheet in book if sheet.title != "about"} == {
        "reports": 128,
        "reports 2": 128,
        "reports 3": 44,
    }
    assert [path.name for path in tmp_path.iterdir()] == ["all.xlsx"]


def test_text_never_becomes_a_formula_or_markup(index_of, tmp_path):
    index = index_of(
        {"patient_id": "=1+1", "text": "=HYPERLINK(<link1>) shows left temporal spikes"}
    )
    cohort = index.search("spikes")
    mercury.export(cohort, tmp_path / "out.xlsx", "evidence")
    [_, cells] = openpyxl.load_workbook(tmp_path / "out.xlsx")["evidence"].rows
    assert [(c.value, c.data_type) for c in (cells[0], cells[-1])] == [
        ("=1+1", "s"),
        ("=HYPERLINK(<link1>) shows left temporal spikes", "s"),
    ]
    mercury.export(cohort, tmp_path / "out.csv", "evidence")
    [_, row] = csv.reader(io.StringIO((tmp_path / "out.csv").read_text("utf-8-sig")))
    assert (row[0], row[-1]) == ("'=1+1", "'=HYPERLINK(<link1>) shows left temporal spikes")
    assert "&lt;link1&gt;" in cohort._repr_html_()


@pytest.mark.parametrize("table", ["patients", "evidence", "findings", "reports"])
def test_study_ids_hide_ids_metadata_and_text(index_of, tmp_path, table):
    record = {
        "patient_id": "MRN77",
        "report_id": "ACC88",
        "ward": "Maple",
        "text": "Mrs Quill has spikes.",
    }

    def export_first_cell():
        index = index_of(record)
        criteria = index.parse("spikes")
        criteria.population = ["MRN77", "MRN99"]
        mercury.export(index.search(criteria), tmp_path / "out.xlsx", table, study_ids=True)
        return openpyxl.load_workbook(tmp_path / "out.xlsx")[table]["A2"].value

    assert export_first_cell().startswith("S-")
    assert export_first_cell() == export_first_cell()  # stable across a rebuild
    with zipfile.ZipFile(tmp_path / "out.xlsx") as book:
        everything = b"".join(map(book.read, book.namelist()))
    assert not [secret for secret in (b"MRN", b"ACC88", b"Maple", b"Quill") if secret in everything]
