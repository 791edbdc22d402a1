"""Builders of source records, and accessors of the indexed documents, for the tests of jobs."""

import datetime
from pathlib import Path

import mercury
from mercury.indexer.reports import Cancellation, PatientMerge, Report, SourceRecord
from mercury.indexer.writer import jobs

INPUTS = Path(__file__).with_name("feed-inputs")


def to_datetime(hour):
    return None if hour is None else datetime.datetime(2024, 1, 1) + datetime.timedelta(hours=hour)


def make_version(report_id, text, status=None, hour=None, patient="p1", **fields):
    report = Report(
        report_id, patient, text, status=status, version_time=to_datetime(hour), **fields
    )
    return SourceRecord(report, f"{report_id} at hour {hour}")


def make_cancellation(report_id, hour=None, patient=None):
    return Cancellation(report_id, f"cancellation of {report_id}", to_datetime(hour), patient)


def make_merge(retired_id, surviving_id, is_alias=False):
    return PatientMerge(retired_id, surviving_id, f"merge of {retired_id}", is_alias=is_alias)


def make_records(count, text="IMPRESSION: Normal EEG.", first=0, **fields):
    return [
        {"report_id": f"r{n}", "patient_id": f"p{n}", "text": text} | fields
        for n in range(first, first + count)
    ]


def index_items(directory, *items, **options):
    return jobs.index_reports(directory, items, **options)


def read_documents(directory):
    snapshot = mercury.open_index(directory).snapshot
    return {document.report_id: document for document in snapshot.iter_documents()}


def read_texts(directory):
    return {report_id: each.text for report_id, each in read_documents(directory).items()}


def list_patients(directory):
    return mercury.open_index(directory).patient_ids()


def search_matches(directory, question):
    cohort = mercury.open_index(directory).search(question, None)
    return sorted(patient.patient_id for patient in cohort if patient.tier == "match")
