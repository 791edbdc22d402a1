"""Namespaces, placeholder ids, zero padding and merges."""

import pytest

import mercury
from mercury.indexer.writer.identity import describe_placeholder
from tests.indexer.feeds import (
    INPUTS,
    index_items,
    list_patients,
    make_merge,
    make_records,
    make_version,
    read_documents,
    search_matches,
)


def test_the_first_namespace_stays_unwritten(tmp_path):
    index_items(tmp_path, make_version("r0", "Normal.", patient="100"))
    for name in ("NORTH", "SOUTH", "NORTH"):
        namespaces = {"patient_namespace": name, "report_namespace": name}
        index_items(tmp_path, make_version("r1", f"From {name}.", patient="100", **namespaces))
    assert {key: each.patient_id for key, each in read_documents(tmp_path).items()} == {
        "r0": "100",
        "r1": "100",
        "SOUTH:r1": "SOUTH:100",
    }


def test_a_named_source_keeps_its_ids_apart(tmp_path):
    mercury.build_index(INPUTS / "full.csv", tmp_path)
    assert mercury.build_index(INPUTS / "amended.csv", tmp_path, namespace="south").added == 1
    assert search_matches(tmp_path, "spikes") == ["south:p1"]


def test_placeholder_ids_are_no_patients(tmp_path):
    with pytest.raises(mercury.RejectedInput, match="'UNKNOWN' is a placeholder") as raised:
        mercury.build_index(INPUTS / "placeholder-ids.csv", tmp_path)
    assert raised.value.summary.rejected == 6


@pytest.mark.parametrize(
    "patient_id", ["n/a", "#N/A", "NULL", "???", "XXXX", "Not Found", "1.23457E+11"]
)
def test_other_placeholders(patient_id):
    assert describe_placeholder(patient_id)


@pytest.mark.parametrize("patient_id", ["NA12878", "Nancy", "X", "test-7", "1E5", "0", "患者"])
def test_ids_that_resemble_placeholders(patient_id):
    assert describe_placeholder(patient_id) is None


@pytest.mark.parametrize(
    ("sentinel", "neighbor"), [("0", "1"), ("0000", "0001"), ("999999", "999998")]
)
def test_a_sentinel_number_stops_the_job_unless_ids_are_serial(tmp_path, sentinel, neighbor):
    records = make_records(2, patient_id=sentinel)
    with pytest.raises(mercury.JobStopped, match=f"{sentinel} looks like a placeholder"):
        mercury.build_index(records, tmp_path)
    assert (
        mercury.build_index(
            records + make_records(1, first=2, patient_id=neighbor), tmp_path
        ).patients
        == 2
    )


@pytest.mark.parametrize("is_one_job", [True, False])
@pytest.mark.parametrize(
    ("option", "expected"), [("same", ["000123"]), ("distinct", ["000123", "123", "123.0"])]
)
def test_ids_that_differ_by_zeros_need_a_decision(tmp_path, is_one_job, option, expected):
    sources = [INPUTS / "zeros-a.csv", INPUTS / "zeros-b.csv"]
    if not is_one_job:
        mercury.build_index(sources.pop(0), tmp_path)
    with pytest.raises(mercury.MercuryError, match=r"000123, 123, 123\.0 differ only by zeros"):
        mercury.build_index(sources, tmp_path, force=True)
    mercury.build_index(sources, tmp_path, padded_ids=option)
    assert list_patients(tmp_path) == expected
    summary = mercury.build_index(make_records(1, first=9, patient_id="0123"), tmp_path)
    assert summary.patients == len(expected) + (option == "distinct")


def test_a_merge_applies_to_earlier_and_later_reports(tmp_path):
    index_items(
        tmp_path, make_version("r1", "A.", patient="old"), make_version("r2", "B.", patient="new")
    )
    assert index_items(tmp_path, make_merge("old", "new")).merged == 1
    index_items(tmp_path, make_version("r3", "C.", patient="old"), make_merge("new", "old"))
    assert list_patients(tmp_path) == ["new"]
    with pytest.raises(mercury.RejectedInput, match="old is already merged into new"):
        index_items(tmp_path, make_merge("old", "third"))
    mercury.rollback(tmp_path)
    assert sorted(read_documents(tmp_path)) == ["r1", "r2"]


def test_aliases_join_patients_and_an_indexed_id_stays(tmp_path):
    index_items(tmp_path, make_version("r1", "A.", patient="a"))
    aliases = [make_merge(*pair, is_alias=True) for pair in ("ab", "bd", "ba", ("0000", "d"))]
    reports = [make_version("r2", "B.", patient="d"), make_version("r3", "C.", patient="0000")]
    index_items(tmp_path, *aliases, *reports)
    assert list_patients(tmp_path) == ["0000", "a"]
    index_items(tmp_path, make_merge("b", "e"))
    assert list_patients(tmp_path) == ["0000", "e"]


def test_an_a40_message_merges_two_patients(tmp_path):
    records = [*make_records(1, patient_id="100"), *make_records(1, first=1, patient_id="200")]
    mercury.build_index(records, tmp_path)
    assert mercury.build_index(INPUTS / "hl7-a40.hl7", tmp_path).reports == 2
    assert list_patients(tmp_path) == ["200"]
