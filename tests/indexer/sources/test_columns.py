"""Table columns that give a report's version, identity or kind, and those that name a person."""

from datetime import UTC, date, datetime, time, timedelta

import pytest

from mercury.errors import MercuryError
from mercury.indexer.reports import Cancellation, FilteredRecord, PatientMerge, SourceWarning
from mercury.indexer.sources import SourceOptions, read_records
from mercury.indexer.sources.personal_columns import is_personal_column
from mercury.tables.number_formats import parse_number


def read_items(cells, **options):
    record = {"report_id": "r", "patient_id": "p", "text": "Normal."} | cells
    return list(read_records([record], SourceOptions(**options)))


def read_report(cells, **options):
    return read_items(cells, **options)[0].report


@pytest.mark.parametrize(
    ("cell", "status"),
    [
        ("Prelim", "preliminary"),
        ("Final result", "final"),
        ("Auth (Verified)", "final"),
        ("Edited Result - FINAL", "corrected"),
        ("Addended", "corrected"),
        ("inpatient", None),
    ],
)
def test_statuses(cell, status):
    report = read_report({"Result Status": cell})
    assert (report.status, report.metadata) == (status, {"Result Status": cell})


@pytest.mark.parametrize(
    "cells",
    [
        {"status": "Entered in Error"},
        {"note_status": "Deleted", "text": ""},
        {"is_deleted": "Y"},
        {"deleted_at": "2024-05-02"},
        {"status": "Cancelled - duplicate order"},
    ],
)
def test_cancellations(cells):
    assert read_items(cells) == [Cancellation("r", "record 1")]


def test_a_wrong_patient_cancels_only_that_patients_version():
    assert read_items({"status": "wrong patient"})[0].patient_id == "p"


@pytest.mark.parametrize(
    "cell",
    [
        "2024-05-02T13:30:00Z",
        "2024-05-02 15:30:00+02:00",
        "5/2/2024 1:30 PM",
        "20240502083000-0500",
        "02MAY2024:13:30:00",
        "1714656600",
        "1714656600000",
    ],
)
def test_version_times(cell):
    actual = read_report({"updated_at": cell}, date_order="mdy").version_time
    assert actual.replace(tzinfo=actual.tzinfo or UTC) == datetime(2024, 5, 2, 13, 30, tzinfo=UTC)


def test_version_numbers_order_versions():
    times = [read_report({"version": cell}).version_time for cell in ("1", "v2", "2.1", "10")]
    assert times == sorted(set(times))


def test_each_version_has_its_own_numbered_rows():
    rows = [("prelim", 1, "A"), ("final", 1, "B"), ("prelim", 2, "C"), ("final", 2, "D")]
    records = [{"id": "r", "mrn": "p", "status": s, "line": n, "text": text} for s, n, text in rows]
    reports = [item.report for item in read_records(records, SourceOptions())]
    assert [(r.status, r.text) for r in reports] == [("preliminary", "A\nC"), ("final", "B\nD")]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ({"status": "Addendum"}, {"addendum_to": "r"}),
        ({"status": "Addendum", "parent_id": "q"}, {"addendum_to": "q"}),
        ({"note_type": "EEG addendum", "parent_id": "q"}, {"addendum_to": "q"}),
        ({"parent_id": "q"}, {"addendum_to": None}),
        ({"supersedes": "q"}, {"replaces": "q"}),
        ({"Addendum 1": "A.", "Addendum 2": "B."}, {"text": "Normal.\nADDENDUM: A.\nADDENDUM: B."}),
        ({"Medications": "none", "Findings": "NULL"}, {"text": "Normal.\nMEDICATIONS: none"}),
        ({"deleted": "active", "modified": "Y"}, {"version_time": None}),
        ({"deleted_at": "9999-12-31"}, {"status": None}),
        ({"addendum": "N"}, {"text": "Normal."}),
        ({"assigning_authority": "NORTH"}, {"patient_namespace": "NORTH"}),
        ({"eeg_date": "2024-05-02 21:05"}, {"start_time": time(21, 5)}),
        ({"date": "2024-05-02", "start_time": "9:05 pm"}, {"start_time": time(21, 5)}),
        ({"date": "2024-05-02 00:00:00"}, {"start_time": None}),
        ({"note_datetime": "2024-05-02 21:05"}, {"start_time": None}),
        ({"date": "2024-05"}, {"date": date(2024, 5, 15), "metadata": {"date_precision": "month"}}),
    ],
)
def test_context_columns(cells, expected):
    report = read_report(cells)
    assert {name: getattr(report, name) for name in expected} == expected


def test_context_columns_can_be_named_and_disabled():
    assert read_report({"Zustand": "final"}, columns={"status": "zustand"}).status == "final"
    assert read_report({"status": "deleted"}, columns={"status": ""}).status is None
    with pytest.raises(MercuryError, match="no version_time column"):
        read_items({}, columns={"version_time": "stamp"})


def test_a_merge_column():
    assert read_items({"merged_into": "q"})[1] == PatientMerge("p", "q", "record 1")


@pytest.mark.parametrize(
    ("note_type", "text", "is_eeg"),
    [
        ("Routine EEG", "Normal.", True),
        ("emergency", "Normal.", True),
        ("ambulatory", "Normal.", True),
        ("Discharge summary", "Her EEG showed spikes.", False),
        ("Progress Notes", "EEG: left temporal spikes last week\nPlan: continue.", False),
        ("Progress Notes", "CONTINUOUS VIDEO-EEG REPORT\nNo seizures.", True),
        ("MRI Brain", "Normal.", False),
        ("Procedure note", "The wound was closed in layers. " * 9, False),
        ("Procedure note", "The posterior dominant rhythm is 9 Hz. " * 9, True),
    ],
)
def test_eeg_reports_are_told_from_other_notes(note_type, text, is_eeg):
    cells = {"note_title": note_type, "text": text}
    assert read_report(cells).is_eeg is is_eeg
    assert isinstance(read_items(cells, eeg_only=True)[0], FilteredRecord) is not is_eeg


@pytest.mark.parametrize(
    ("filters", "is_read"),
    [
        (["lab site=n*"], True),
        (["Lab_Site=south", "Lab_Site=north"], True),
        (["Lab Site!=north"], False),
        (["Lab Site=north", "patient_id=q"], False),
    ],
)
def test_filters(filters, is_read):
    assert (
        isinstance(read_items({"Lab Site": "North"}, filters=filters)[0], FilteredRecord)
        is not is_read
    )


def test_a_filter_on_a_missing_column_is_an_error():
    with pytest.raises(MercuryError, match="column 'site', which no source has"):
        read_items({}, filters=["site!=north"])


def test_personal_columns():
    personal = "Name, PAT_NAME, patientFirstName, LASTNAME, Surname, Patient's Name, fname, SSN, Social Security No, Address1, home_address, ZIP, Postal Code, Home Phone, E-mail, D.O.B., DOB_DT, BIRTH_DTTM, NHS No, MRN, next_of_kin, ssn_last4"
    other = "site, file_name, procedure_name, drug name, birth_weight, age_at_birth, reader, patient_class, ethnicity, state, dobutamine, department name, gestation at birth"
    assert [name for name in personal.split(", ") if not is_personal_column(name)] == []
    assert [name for name in other.split(", ") if is_personal_column(name)] == []


def test_personal_values_are_left_out_under_any_header():
    record, warning = read_items({"ref": "123-45-6789", "contact": "jan@example.org", "bed": "7"})[
        :2
    ]
    assert record.report.metadata == {"bed": "7"}
    assert isinstance(warning, SourceWarning)


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("70,5", 70.5),
        ("1,080.5", 1080.5),
        ("1.080,5", 1080.5),
        ("1 080,5", 1080.5),
        ("1'080", 1080),
        ("1,080", 1080),
        ("0,125", 0.125),
        ("80 kg", 80),
        ("−3", -3),
        ("85%", 85),
        ("$1,200", 1200),
        ("24 kg/m2", 24),
        ("<5", None),
        ("8-9", None),
        ("1,2,3", None),
        ("n/a", None),
    ],
)
def test_numbers(text, number):
    assert parse_number(text) == number


def test_a_column_settles_its_decimal_mark(write_file, read_paths):
    path = write_file("a.csv", "id;mrn;text;kg;g\n1;p;x;3,250;3.250\n2;p;x;3,5;980,5\n")
    assert read_paths(path).reports[0].metadata == {"kg": "3.250", "g": "3250"}


def test_ages_are_exact_at_day_and_month_boundaries():
    for birth in (date(2023, 1, 1), date(2023, 5, 17), date(2023, 7, 1), date(2024, 3, 28)):
        days = [birth + timedelta(count) for count in range(800)]
        records = [{"id": "r", "mrn": "p", "text": "x", "dob": birth, "date": day} for day in days]
        for count, item in enumerate(read_records(records, SourceOptions())):
            day, age = days[count], item.report.age
            months = (day.year - birth.year) * 12 + day.month - birth.month - (day.day < birth.day)
            assert months / 12 <= age < (months + 1) / 12
            assert count > 29 or age == count / 365.25


@pytest.mark.parametrize(
    ("cells", "years", "precision"),
    [
        ({"age": "90 or older"}, 90, "at least"),
        ({"age": "85+"}, 85, "at least"),
        ({"age": "36 hours"}, 0, None),
        ({"dob": "1899-12-30"}, None, None),
        (
            {
                "gender_concept_id": "8532.0",
                "year_of_birth": "1980",
                "birth_datetime": "1980-01-01 00:00:00",
            },
            43,
            "year",
        ),
        (
            {
                "gender_concept_id": "8532",
                "year_of_birth": "1980",
                "month_of_birth": "4",
                "birth_datetime": "1980-04-20",
            },
            44,
            None,
        ),
        (
            {"gender_concept_id": "8532", "year_of_birth": "1999", "birth_datetime": "1981-09-15"},
            24,
            "year",
        ),
    ],
)
def test_imprecise_ages(cells, years, precision):
    report = read_report({"date": "2024-05-02"} | cells)
    assert (report.age and int(report.age), report.metadata.get("age_precision")) == (
        years,
        precision,
    )
