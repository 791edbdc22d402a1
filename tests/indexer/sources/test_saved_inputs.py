"""Invented exports, one for each kind of misreading, from the file to the cohort."""

import functools
from pathlib import Path

import pytest

import mercury
from mercury.evaluation.batch import evaluate_run

INPUTS = Path(__file__).parent / "inputs"
AGE_BOUNDS = {"f17", "f18", "m18", "m65", "m66", "u40", "top"}


@pytest.fixture(scope="module")
def open_input(tmp_path_factory):
    @functools.cache
    def open_input(*names):
        """Index each named input in a job of its own."""
        directory = tmp_path_factory.mktemp("index")
        for name in names:
            mercury.build_index(INPUTS / name, directory)
        return mercury.open_index(directory)

    return open_input


def list_patients(index, question, tier="match"):
    return {patient.patient_id for patient in index.search(question) if patient.tier == tier}


@pytest.mark.parametrize(
    ("name", "question", "expected"),
    [
        ("time-window.csv", "electrographic seizures on or before 2023-01-08", {"day0", "day1", "day7"}),
        ("time-window.csv", "electrographic seizures on or after 2023-01-08", {"day7", "day8", "day30", "day31"}),
        ("age-bounds.csv", "spikes excluding men over 65", AGE_BOUNDS - {"m66"}),
        ("age-bounds.csv", "spikes excluding women under 18", AGE_BOUNDS - {"f17"}),
        ("age-bounds.csv", "spikes in men over 65 or women under 18", {"m66", "f17"}),
        ("age-bounds.csv", "spikes in patients under 92", AGE_BOUNDS - {"top"}),
        ("age-bounds.csv", "spikes in patients over 85", {"top"}),
        ("age-months.csv", "spikes in patients under 7 days old", set()),
        ("age-months.csv", "spikes in patients under 2 weeks old", {"day7"}),
        ("age-months.csv", "spikes in patients under 6 months", {"exactly1month", "day7", "day14", "month5day30", "day90", "day28"}),
        ("age-shifted-birth.csv", "spikes in patients over 65", {"1"}),
        ("omop-birth-datetime", "spikes in neonates", {"1"}),
        ("omop-birth-datetime", "spikes in children", {"1", "2", "3"}),
        ("docx-legacy-checkbox.docx", "spikes", set()),
        ("docx-legacy-checkbox.docx", "focal slowing", {"docx-legacy-checkbox"}),
        ("docx-legacy-dropdown.docx", "spikes", set()),
        ("docx-table-empty-cells.docx", "spikes", set()),
        ("docx-table-empty-cells.docx", "focal slowing", {"docx-table-empty-cells"}),
        ("pdf-checkbox.pdf", "spikes", set()),
        ("pdf-checkbox.pdf", "focal slowing", {"pdf-checkbox"}),
        ("pdf-text-field.pdf", "spikes", set()),
        ("docx-symbol-font.docx", "PDR between 8 and 9 Hz", {"docx-symbol-font"}),
        ("docx-symbol-font.docx", "PDR > 13 Hz", set()),
        ("docx-hidden-style.docx", "spikes", set()),
        ("html-hidden.html", "spikes", set()),
        ("pdf-line-hyphen.pdf", "hypsarrhythmia", {"pdf-line-hyphen"}),
        ("hl7-assigning-authority.hl7", "spikes and history of stroke", set()),
        ("hl7-replacement-t10.hl7", "spikes", set()),
        ("hl7-addendum-t06.hl7", "spikes on at least two EEGs", set()),
        ("hl7-addendum-t06.hl7", "spikes", {"100"}),
        ("hl7-corrected-c.hl7", "spikes", set()),
        ("hl7-ed-octet-stream.hl7", "spikes", {"100"}),
        ("hl7-coded-numeric-obx.hl7", "LPDs", {"100"}),
        ("hl7-coded-numeric-obx.hl7", "PDR < 8 Hz", {"100"}),
        ("hl7-coded-numeric-obx.hl7", "abnormal EEG", {"100"}),
        ("hl7-add-segment.hl7", "spikes", set()),
        ("hl7-add-segment.hl7", "generalized slowing", {"100"}),
        ("hl7-obx-status-n.hl7", "photoparoxysmal response", set()),
        ("hl7-hex-escape.hl7", "spikes", {"100"}),
        ("hl7-partial-date.hl7", "spikes in 2024", {"100"}),
        ("fhir-superseded.ndjson", "spikes", set()),
        ("fhir-identifier-only.ndjson", "spikes in women", {"p1"}),
        ("fhir-report-and-document.ndjson", "spikes on at least two EEGs", set()),
        ("fhir-bulk-observation", "spikes", {"p1"}),
        ("fhir-generated-narrative.ndjson", "spikes", {"p1"}),
        ("fhir-conclusion-code.ndjson", "spikes", {"p1"}),
        ("fhir-conclusion-code.ndjson", "hypsarrhythmia", {"p1"}),
        ("fhir-partial-date.ndjson", "spikes in 2020", {"p1"}),
        ("fhir-partial-date.ndjson", "spikes on or after 2020-03-01", {"p1"}),
        ("fhir-partial-date.ndjson", "spikes on or after 2020-03-02", set()),
        ("fhir-partial-date.ndjson", "spikes on or before 2020-03-31", {"p1"}),
        ("fhir-partial-date.ndjson", "spikes on or before 2020-03-30", set()),
        ("fhir-bulk-binary", "spikes", {"p1"}),
        ("fhir-bulk.ndjson.gz", "spikes", {"p1"}),
        ("parquet-partitioned", "spikes and site is north", {"1"}),
        ("addendum-status.csv", "spikes", {"p1"}),
        ("addendum-status.csv", "LPDs", set()),
        ("escapes.csv", "spikes", set()),
        ("two-digit-years.csv", "slowing in children", set()),
        ("two-digit-years.csv", "slowing in patients over 100", {"p1"}),
        ("two-digit-years.csv", "slowing in the last 6 months", set()),
        ("numeric-metadata.csv", "weight > 70", {"comma", "thousands-comma", "thousands-point", "unit", "int-thousands", "plain", "space"}),
        ("numeric-metadata.csv", "weight < 75", {"comma"}),
        ("rtf-strike", "spikes or seizures", set()),
        ("formats.xlsx", "spikes", set()),
    ],
)  # fmt: skip
def test_cohorts(open_input, name, question, expected):
    assert list_patients(open_input(name), question) == expected


def test_a_year_can_start_a_range(open_input):
    criteria = open_input("time-window.csv").parse("electrographic seizures in or after 2023")
    assert '"first":"2023-01-01"' in "".join(criteria.to_json().split())


@pytest.mark.parametrize(
    ("name", "report_count", "patient_count"),
    [
        ("hl7-assigning-authority.hl7", 2, 2),
        ("hl7-pid3-order.hl7", 2, 1),
        ("hl7-filler-namespace.hl7", 2, 2),
        ("fhir-identifier-only.ndjson", 3, 2),
        ("fhir-absolute-references.ndjson", 2, 2),
        ("fhir-report-and-document.ndjson", 1, 1),
    ],
)
def test_counts(open_input, name, report_count, patient_count):
    info = open_input(name).info()
    assert (info.reports, info.patients) == (report_count, patient_count)


@pytest.mark.parametrize(
    ("name", "field", "expected"),
    [
        ("omop-year-and-day", "age", "18.16"),
        ("docx-symbol-font.docx", "text", "δ slowing. The posterior dominant rhythm is 8−9 Hz"),
        ("rtf-symbol-font.rtf", "text", "δ slowing, 50 \xb5V. Spikes are ≥ 2 Hz"),
        ("hl7-hex-escape.hl7", "text", "Syncope\nIMPRESSION"),
        ("hl7-msh18.hl7", "text", "Łódź"),
        ("hl7-truncation-character.hl7", "text", "Study #2"),
        ("hl7-charset-escape.hl7", "text", "IMPRESSION: No spikes. Focal slowing."),
        ("fhir-attachment-creation.ndjson", "date", "2011-02-03"),
        ("fhir-period-end-only.ndjson", "date", "2019-12-30"),
        ("xlsx-id-format.xlsx", "patient_id", "001-23-45"),
    ],
)
def test_stored_values(read_paths, name, field, expected):
    assert expected in str(getattr(read_paths(INPUTS / name).only_report, field))


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("hl7-rp-pointer.hl7", "only points to its document"),
        ("hl7-truncated.hl7", "is truncated"),
        ("xlsx-uncached-formula.xlsx", "formula in C2 has no stored value"),
    ],
)
def test_unreadable_content_stops_the_job(tmp_path, name, reason):
    with pytest.raises(mercury.MercuryError, match=reason):
        mercury.build_index(INPUTS / name, tmp_path)


def test_a_later_cancellation_removes_the_report(open_input):
    index = open_input("hl7-cancel-t11-nightly/job1.hl7", "hl7-cancel-t11-nightly/job2.hl7")
    assert list_patients(index, "spikes") == set()


def test_a_stray_byte_changes_no_other_row(tmp_path):
    mercury.build_index(INPUTS / "utf8-only.csv", tmp_path)
    summary = mercury.build_index(INPUTS / "mixed-encoding.csv", tmp_path)
    assert (summary.added, summary.updated, summary.unchanged) == (1, 0, 4)
    assert list_patients(mercury.open_index(tmp_path), "spikes or spike and wave") == {"p2"}


def test_impossible_ages_and_dates(read_paths):
    rows = read_paths(INPUTS / "two-digit-years.csv").get_fields("date", "age")
    assert [(date and date.year, age and int(age)) for date, age in rows] == [
        (2024, 101),
        (1965, 34),
        (2204, None),
        (None, None),
        (2024, None),
    ]


def test_personal_columns_are_stored_only_on_request(read_paths):
    path = INPUTS / "phi-columns.csv"
    assert read_paths(path).only_report.metadata == {}
    metadata = read_paths(path, keep_columns=["Patient Name", "birth dt"]).only_report.metadata
    assert metadata == {"patient_name": "Jan Example", "birth_date": "1930-01-02"}


def test_an_export_can_be_the_population(tmp_path, command):
    index, export = tmp_path / "index", tmp_path / "cohort.csv"
    mercury.build_index(INPUTS / "export-ids.csv", index)
    assert command("search", "spikes", "--index", index, "--export", export)[0] == 0
    _, output, _ = command(
        "search", "spikes", "--index", index, "--population", export, "--format", "csv"
    )
    assert output.count(",match,") == 3


@pytest.mark.parametrize(("run", "qrels"), [("negative", "negative"), ("extra-field", "plain")])
def test_runs_are_scored_as_by_trec_eval(run, qrels):
    paths = INPUTS / f"trec/{run}.run", INPUTS / f"trec/{qrels}.qrels"
    assert evaluate_run(*paths, judged_only=True).results["q1"].measures["MAP"] == 1


def test_a_run_cannot_rank_a_patient_twice():
    with pytest.raises(mercury.MercuryError, match="line 3: this patient is ranked twice"):
        evaluate_run(INPUTS / "trec/duplicate.run", INPUTS / "trec/plain.qrels")
