"""Worked examples of groups, times and the reasons given for them."""

import re

import pytest

from mercury import Criteria, Criterion, Finding, Group, Range, Relation
from mercury.negation.methods import annotate
from mercury.schema.measurements import Value

LPDS, SEIZURE = Finding("LPDs"), Finding("seizure", context="recording")
STATED_SCORE = "stated 2HELPS2B score"


def annotate_with_markers(texts, tagger, lexicon):
    """Values come from markers: hours "{3-5}" or "{score 3}" after a mention, "<8>" for the start."""
    blanked = [re.sub(r"[{<].*?[}>]", lambda marker: " " * len(marker[0]), text) for text in texts]
    annotations = annotate(blanked, tagger, lexicon)
    tokens, mentions = annotations.batch.tokens, annotations.mentions
    for number, text in enumerate(texts):
        if start := re.search(r"<(\d+)>", text):
            annotations.start_minutes[number] = 60 * int(start[1])
    for row, stop in enumerate(mentions.stop.tolist()):
        following = texts[tokens.text_index[stop - 1]][tokens.end[stop - 1] :]
        if hours := re.match(r"[^.]*\{(\d+)-?(\d*)\}", following):
            mentions.values[row] += (Value("time", float(hours[1]), float(hours[2] or hours[1])),)
        if score := re.match(r" \{score (\d)\}", following):
            mentions.concept[row] = lexicon.get_concept_id(STATED_SCORE)
            mentions.values[row] = (Value(STATED_SCORE, int(score[1]), int(score[1])),)
    return annotations


@pytest.fixture
def index_patients(index_of, monkeypatch):
    """Each keyword is a patient, and its value their reports' findings, by day of January 2020."""
    monkeypatch.setattr("mercury.indexer.writer.annotate.annotate", annotate_with_markers)
    return lambda **patients: index_of(
        *(
            {"patient_id": name, "date": f"2020-01-{int(day):02}", "text": f"FINDINGS: {text}"}
            for name, reports in patients.items()
            for day, text in reports.items()
        )
    )


def search_related(index, **relation):
    criteria = [Criterion([LPDS]), Criterion([SEIZURE], relation=Relation("after", 0, **relation))]
    return index.search(Criteria(criteria), None)


def get_members(cohort):
    return sorted(patient.patient_id for patient in cohort if patient.tier == "match")


def test_order_and_hours_within_one_report(index_patients):
    index = index_patients(
        soon={1: "LPDs are seen {1}. A seizure was recorded {3}."},
        late={1: "LPDs are seen {1}. A seizure was recorded {9}."},
        before={1: "LPDs are seen {5}. A seizure was recorded {3}."},
        epochs={1: "LPDs are seen {0-12}. A seizure was recorded {12-24}."},
        untimed={1: "LPDs are seen. A seizure was recorded."},
    )
    cohort = search_related(index)
    assert (get_members(cohort), cohort.study.undated) == (["epochs", "late", "soon"], 1)
    cohort = search_related(index, hours=Range(at_most=2))
    assert (get_members(cohort), cohort.study.undated) == (["soon"], 2)
    assert cohort.study.attrition[2].lost == {"outside the window": 2, "time unknown": 2}
    assert get_members(search_related(index, same_report=False)) == []


def test_hours_across_reports_use_start_times_and_else_dates(index_patients):
    index = index_patients(
        midnight={1: "<22> LPDs are seen {1}.", 2: "<0> A seizure was recorded {1}."},
        same_day={1.1: "<8> LPDs are seen {0}.", 1.2: "<15> A seizure was recorded {0}."},
        dates_only={1: "LPDs are seen.", 2: "A seizure was recorded."},
    )
    cohort = search_related(index, hours=Range(at_most=2))
    assert (get_members(cohort), cohort.study.undated) == (["midnight"], 1)
    assert len(get_members(search_related(index, hours=Range(at_most=48)))) == 3
    assert len(get_members(search_related(index))) == 3


def test_the_nth_eeg_counts_dates(index_patients):
    index = index_patients(
        second={1: "No LPDs.", 5: "LPDs are seen.", 9: "No LPDs."},
        same_date={1.1: "No LPDs.", 1.2: "LPDs are seen."},
    )
    cohort = index.search(Criteria([Criterion([LPDS], ordinal=2)]))
    assert get_members(cohort) == ["second"]
    assert cohort.why("same_date").outcomes[0].status == "outside the window"


def test_a_score_is_itemised_with_each_items_evidence(index_patients):
    index = index_patients(
        high={1: "No BIRDs.", 2: "BIRDs are seen. LPDs are seen."},
        hedged={1: "LPDs are seen. Possible BIRDs."},
        low={1: "No LPDs.", 2: "LPDs are seen. No BIRDs."},
    )
    items = [Criterion([LPDS]), Criterion([Finding("BIRDs")], points=2)]
    cohort = index.search(Criteria([Criterion([Group(items, at_least=2, name="risk")])]))
    assert [(each.patient_id, each.tier) for each in cohort] == [
        ("high", "match"),
        ("hedged", "possible"),
    ]
    [outcome] = cohort.patients[0].outcomes
    assert (outcome.value, [each.text for each in outcome.evidence]) == (
        "score 3",
        ["LPDs", "BIRDs"],
    )
    [group] = cohort.why("low").outcomes[0].groups
    assert [(item.status, item.evidence[0].text) for item in group.items] == [
        ("present", "LPDs"),
        ("absent", "BIRDs"),
    ]
    assert cohort.why("low").reason.endswith("is not met (score 1).")
    assert cohort.to_frame()["1. risk score"].tolist() == [3, 1]
    assert cohort.warnings == []


def test_a_stated_score_is_shown_beside_the_computed_one(index_patients):
    index = index_patients(only={1: "BIRDs are seen. The EEG {score 3} was reviewed."})
    cohort = index.search("2HELPS2B of 2 or more")
    assert cohort.patients[0].outcomes[0].value == "score 2; the report states 3"
    assert cohort.to_frame().filter(like="2HELPS2B score").values.tolist() == [[2, 3]]


def test_a_denial_is_the_reason_whichever_report_holds_it(sample_index):
    cohort = sample_index.search("LPDs")
    [outcome] = cohort.why("A013").outcomes
    assert (outcome.status, outcome.evidence[0].text) == ("absent", "PLEDs")
    statuses = [cohort.why(each).outcomes[0].status for each in sample_index.patient_ids()]
    assert statuses.count("absent") == cohort.study.attrition[1].lost["absent"]


def test_a_failure_on_timing_or_count_names_its_cause(sample_index):
    [outcome] = sample_index.why("electrographic seizures after LPDs", "B079").kept_out_by
    assert (outcome.status, str(outcome.evidence[0].date)) == ("outside the window", "2019-08-30")
    why = sample_index.why("spikes on at least two EEGs", "A008")
    assert (
        why.reason.endswith("on 1 EEG, not 2.")
        and why.outcomes[0].evidence[0].report_id == "A008-2"
    )


def test_change_over_time_is_no_contradiction(index_patients):
    index = index_patients(
        resolved={1: "LPDs are seen.", 5: "No LPDs."},
        same_date={1.1: "LPDs are seen.", 1.2: "No LPDs."},
        denied={
            1: "Normal.\nHISTORY: History of stroke.",
            5: "Normal.\nHISTORY: No history of stroke.",
        },
        new={
            1: "Normal.\nHISTORY: No history of stroke.",
            5: "Normal.\nHISTORY: History of stroke.",
        },
    )
    for question, expected in (("LPDs", "same_date"), ("history of stroke", "denied")):
        cohort = index.search(question)
        assert cohort.counts["match"] == 2 and cohort.study.contradictory == 1
        assert [each.patient_id for each in cohort if each.outcomes[0].contradictory] == [expected]


def test_the_findings_table_has_a_row_per_finding(index_of, tmp_path, command):
    text = "FINDINGS: Left temporal LPDs at 1.5-2 Hz. No seizures were recorded."
    index = index_of(text, "FINDINGS: Spikes.")
    frame = index.search("LPDs").to_frame("findings")
    assert set(frame.patient_id) == {"P0"}
    assert frame[frame.concept == "seizure"].assertion.tolist() == ["absent"]
    [row] = frame[frame.criteria == "1"].to_dict("records")
    assert {"left", "temporal"} <= set(row["attributes"].split("; "))
    assert (row["frequency low (Hz)"], row["frequency high (Hz)"]) == (1.5, 2)
    assert (row["values"], text[row["start"] : row["end"]]) == ("frequency 1.5-2 Hz", "LPDs")
    assert row["sentences"].endswith("Left temporal LPDs at 1.5-2 Hz.")
    path = tmp_path / "findings.csv"
    for _ in range(2):  # an export may replace an earlier one
        arguments = ["--index", index.snapshot.directory, "--table", "findings", "--export", path]
        assert command("search", "LPDs", *arguments)[0] == 0
    assert "frequency 1.5-2 Hz" in path.read_text("utf-8-sig")
