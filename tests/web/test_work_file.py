"""The work file, and the audit log in it."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from mercury.errors import MercuryError
from mercury.web.storage import audit, database
from tests.web.clients import QUESTION, ApiClient


def test_the_first_format_still_opens(make_app, index_directory, command):
    shutil.copy(Path(__file__).with_name("work-format-1.sqlite"), index_directory / "work.sqlite")
    api = ApiClient(make_app())
    (saved,) = api.get("/cohorts").json
    cohort = api.get(f"/cohorts/{saved['id']}").json
    assert (cohort["matches"], cohort["criteria"]["question"]) == (4, QUESTION)
    assert cohort["criteria"]["population"] == [f"MRN-{n}" for n in range(1, 7)]
    assert cohort["findings"]["decisions"] == {
        "include": 1,
        "exclude": 1,
        "unsure": 0,
        "disputed": 0,
    }
    assert cohort["findings"]["precision"]["share"]["value"] == 0.5
    assert api.get(f"/cohorts/{saved['id']}/changes").json["left"] == []
    assert "adjudicate  MRN-2" in command("audit", "--index", index_directory)[1]


def test_a_failed_migration_leaves_format_1_unchanged(tmp_path, monkeypatch):
    path = Path(shutil.copy(Path(__file__).with_name("work-format-1.sqlite"), tmp_path))
    original_bytes = path.read_bytes()
    monkeypatch.setattr(database, "MIGRATIONS", (*database.MIGRATIONS, "DROP TABLE missing;"))
    with pytest.raises(MercuryError, match="no such table"):
        database.Database(path)
    assert path.read_bytes() == original_bytes


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("PRAGMA user_version = 3", "has format 3, and this Mercury reads format 2; upgrade"),
        ("CREATE TABLE other (a)", "another program's database"),
        (None, "restore it"),
    ],
)
def test_a_newer_foreign_or_damaged_file_is_refused(index_directory, command, statement, message):
    path = index_directory / "work.sqlite"
    if statement:
        with closing(sqlite3.connect(path)) as connection:
            connection.execute(statement)
    else:
        path.write_text("not a database" * 20)
    before = path.read_bytes()
    status, _, error = command("audit", "--index", index_directory)
    assert status == 2 and message in error and path.read_bytes() == before


def test_it_is_one_private_file_without_report_text(pages, api, index_directory):
    cohort = api.save()
    pages.submit_question().get(f"{cohort}/review/cohort")
    api.post(f"{cohort}/export", export={"table": "evidence"})
    (path,) = index_directory.glob("work*")
    assert path.stat().st_mode & 0o777 == 0o600
    assert b"MRN-1" in path.read_bytes()
    assert not any(text in path.read_bytes() for text in (b"No spikes", b"Left TIRDA", b"Headache"))


def test_audit_log_records_user_and_patients(app, pages, index_directory, command):
    pages.submit_question().post(action="why", patient_id="MRN-6")
    ApiClient(app, "second").post("/export", question="spikes")
    app.test_client().get("/api/index", headers={"Authorization": "Bearer wrong"})

    def read_log(*options):
        printed = command("audit", "--index", index_directory, "--format", "jsonl", *options)[1]
        return [(item["user"], item["action"]) for item in map(json.loads, printed.splitlines())]

    seen = [("first", "view"), ("second", "export")]
    assert read_log() == [("first", "sign in"), ("first", "search"), *seen, ("", "refused")]
    assert read_log("--patient", "MRN-6") == seen
    assert read_log("--user", "second") == seen[1:] and read_log("--since", "2999-01-01") == []
    assert (
        f'search  5 patients  question="{QUESTION}"'
        in command("audit", "--index", index_directory)[1]
    )
    assert (
        command("audit", "--index", index_directory, "--format", "csv")[1].count(",first,search,")
        == 5
    )


@pytest.mark.parametrize("statement", ["DELETE FROM audit", "UPDATE audit SET user = 'other'"])
def test_the_log_is_append_only(pages, index_directory, statement):
    with (
        closing(sqlite3.connect(index_directory / "work.sqlite")) as connection,
        pytest.raises(sqlite3.IntegrityError, match="append-only"),
    ):
        connection.execute(statement)


def test_nothing_is_shown_or_saved_that_could_not_be_logged(api, monkeypatch):
    def raise_disk_full(*_, **__):
        raise sqlite3.OperationalError("database or disk is full")

    monkeypatch.setattr(audit, "record_event", raise_disk_full)
    assert api.post("/patient", patient_id="MRN-1").status_code == 500
    assert api.post("/cohorts", question=QUESTION, name="A").status_code == 500
    assert api.get("/cohorts").json == []
