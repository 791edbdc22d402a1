"""Files published by HL7, SMART, OHDSI and others, which are kept outside the repository."""

from datetime import date
from pathlib import Path

import pytest

from mercury.errors import MercuryError

FORMATS = Path(__file__).resolve().parents[4] / "shared/data/formats"
pytestmark = pytest.mark.skipif(not FORMATS.is_dir(), reason="needs ../shared/data/formats")


def summarize_reports(result_set):
    return [
        (
            r.report_id.rpartition("/")[2][:12],
            r.patient_id[:9],
            str(r.date),
            r.age and int(r.age),
            r.sex,
        )
        for r in result_set.reports
    ]


def test_fhir_examples(read_paths):
    result_set = read_paths(FORMATS / "fhir-r4-examples")
    assert summarize_reports(result_set) == [
        ("3fdc72f4-a11", "a2", "2004-12-23", 48, None),
        ("102", "pat2", "2008-06-17", None, None),
        ("f201", "f201", "2012-12-01", 52, "male"),
        ("pap", "b248b1b2-", "2013-02-11", None, None),
        ("ultrasound", "example", "2012-12-01", 37, "male"),
    ]
    assert [len(r.text) > 200 for r in result_set.reports] == [
        False,
        True,
        False,
        True,
        False,
    ]
    missing_results, linked_text = result_set.reasons
    assert "export the Observations too" in missing_results
    assert "behind a link" in linked_text
    with pytest.raises(MercuryError, match="holds no DiagnosticReport"):
        read_paths(FORMATS / "fhir-r4-examples/Bundle-bundle-example.json")


def test_fhir_bulk(read_paths):
    cumulus, synthea = (
        read_paths(FORMATS / "fhir-bulk/cumulus"),
        read_paths(FORMATS / "fhir-bulk/synthea"),
    )
    assert summarize_reports(cumulus) == [
        ("ultrasound", "example", "2012-12-01", None, None),
        ("f201", "f201", "2012-12-01", None, None),
        ("43", "334567", "2021-06-23", None, None),
        ("44", "323456", "2021-06-24", 38, "male"),
    ]
    assert len(synthea.reports) == 39
    assert cumulus.reasons == synthea.reasons == []
    for report in synthea.reports:  # each note states its own date, age and sex
        assert not report.is_eeg
        assert report.text.split()[0] == str(report.date)
        assert f" {report.sex}." in report.text
        assert report.age < 1 or f" {int(report.age)} year-old" in report.text


def test_hl7(read_paths):
    result_set = read_paths(FORMATS / "hl7v2")
    assert summarize_reports(result_set) == [
        *[("FON_0d70c6c8", "0d70c6c8", "2020-08-02", 57, "male")] * 2,
        ("1.2.840.317.", "987654321", "2008-01-31", 35, "male"),
        ("2RWRVAJ62740", "319669581", "2021-08-01", 91, "male"),
        ("986", "14", "2002-02-15", 38, "male"),
    ]
    assert [len(report.text.splitlines()) for report in result_set.reports[:3]] == [2, 2, 2]
    assert ["(ED) is empty" in reason for reason in result_set.reasons] == [True]


def test_omop(read_paths):
    result_set = read_paths(FORMATS / "omop")
    day = date(2020, 10, 10)
    assert result_set.get_fields("report_id", "patient_id", "date") == [
        ("1001", "1", day),
        ("1002", "2", day),
        ("1003", "2", day),
    ]
    assert [Path(r.where).name for r in result_set.rejections] == ["cdm54_note_fields.csv"]
