"""SQL sources, on SQLite and on the PostgreSQL server that MERCURY_TEST_POSTGRES names."""

import datetime
import os
import uuid

import pytest
import sqlalchemy

import mercury
from mercury.errors import MercuryError
from mercury.indexer.reports import SourceCursor, SourceLayout
from mercury.indexer.sources import get_source_name

POSTGRES_URL = os.environ.get("MERCURY_TEST_POSTGRES")  # with its password; .ci/run sets it


class Database:
    def __init__(self, url):
        self.url = url._replace(password=None).render_as_string()
        self.table = f"notes_{uuid.uuid4().hex}"
        self.query = f"SELECT * FROM {self.table}"
        driver = "postgresql+pg8000" if url.drivername == "postgresql" else url.drivername
        self._engine = sqlalchemy.create_engine(
            url.set(drivername=driver), poolclass=sqlalchemy.NullPool
        )

    def execute_sql(self, sql):
        with self._engine.begin() as connection:
            connection.exec_driver_sql(sql.replace("NOTES", self.table))


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path, monkeypatch):
    if request.param == "postgresql" and not POSTGRES_URL:
        pytest.skip("MERCURY_TEST_POSTGRES is not set")
    url = sqlalchemy.make_url(
        POSTGRES_URL if request.param == "postgresql" else f"sqlite:///{tmp_path}/ehr.db"
    )
    monkeypatch.setenv("MERCURY_DB_PASSWORD", url.password or "")
    database = Database(url)
    database.execute_sql(
        "CREATE TABLE NOTES (note_id INTEGER, mrn TEXT, note_text TEXT, study_date DATE, updated_at TIMESTAMP)"
    )
    database.execute_sql(
        "INSERT INTO NOTES VALUES (1, 'a', 'IMPRESSION: Left temporal spikes.', '2024-05-02', '2024-05-02 10:00:00'),"
        " (2, 'b', 'IMPRESSION: 20 µV at 10:30.', '2024-05-03', '2024-05-03 10:00:00')"
    )
    yield database
    database.execute_sql("DROP TABLE NOTES")


def test_a_query_reads_as_a_table(database, read_paths):
    query = f"{database.query} WHERE note_text LIKE '% :30.' OR note_text LIKE '%10:30%';"
    result = read_paths(database.url, query=query)
    assert result.get_fields("report_id", "patient_id", "text", "date", "version_time") == [
        (
            "2",
            "b",
            "IMPRESSION: 20 µV at 10:30.",
            datetime.date(2024, 5, 3),
            datetime.datetime(2024, 5, 3, 10),
        )
    ]
    assert result.get_items(SourceLayout)[0].columns["text"] == "note_text"


def test_an_incremental_query_resumes_at_its_cursor(database, read_paths):
    options = {"query": f"{database.query} -- all", "incremental": "updated_at"}
    (cursor,) = read_paths(database.url, **options).get_items(SourceCursor)
    database.execute_sql(
        "INSERT INTO NOTES VALUES (3, 'c', 'A tie.', NULL, '2024-05-03 10:00:00'), (4, 'd', 'No time.', NULL, NULL)"
    )
    options["cursors"] = {cursor.source: cursor.value}
    assert sorted(read_paths(database.url, **options).get_fields("report_id")) == [
        ("2",),
        ("3",),
        ("4",),
    ]
    assert len(read_paths(database.url, **options | {"query": database.query}).reports) == 4


def test_nightly_jobs_read_only_new_rows(database, tmp_path):
    index = tmp_path / "index"
    mercury.build_index(database.url, index, query=database.query, incremental="updated_at")
    database.execute_sql(
        "INSERT INTO NOTES VALUES (3, 'c', 'IMPRESSION: LPDs.', NULL, '2024-05-04 10:00:00')"
    )
    summary = mercury.build_index(
        database.url, index, query=database.query, incremental="updated_at"
    )
    assert (summary.added, summary.unchanged, summary.reports) == (1, 1, 3)


def test_a_query_cannot_write(database, read_paths):
    with pytest.raises(MercuryError, match="check the URL and the query"):
        read_paths(database.url, query=f"DELETE FROM {database.table} RETURNING *")
    assert len(read_paths(database.url, query=database.query).reports) == 2


@pytest.mark.parametrize(
    ("query", "options", "message"),
    [
        (None, {}, "needs --query"),
        ("SELECT * FROM missing_table", {}, "missing_table"),
        ("SELECT note_id, mrn FROM {} WHERE 1 = 0", {}, "no text column among note_id, mrn"),
        ("SELECT *, mrn FROM {}", {}, "two columns have the patient_id header"),
        ("SELECT * FROM {}", {"incremental": "modified"}, "no --incremental column"),
        ("SELECT * FROM {}", {"incremental": "mrn"}, "must hold only numbers"),
    ],
)
def test_errors_name_the_cause(database, read_paths, query, options, message):
    with pytest.raises(MercuryError, match=message):
        read_paths(database.url, query=query and query.format(database.table), **options)


@pytest.mark.parametrize("database", ["postgresql"], indirect=True)
def test_errors_hold_no_password_or_report_text(database, read_paths, monkeypatch):
    with pytest.raises(MercuryError, match="invalid input syntax") as raised:
        read_paths(database.url, query=f"SELECT *, note_text::integer AS n FROM {database.table}")
    assert "spikes" not in str(raised.value)
    monkeypatch.setenv("MERCURY_DB_PASSWORD", "incorrect-secret")
    with pytest.raises(MercuryError, match="MERCURY_DB_PASSWORD") as raised:
        read_paths(database.url, query=database.query)
    assert "incorrect-secret" not in str(raised.value)


@pytest.mark.parametrize("database", ["postgresql"], indirect=True)
def test_rows_are_streamed(database):
    from mercury.indexer.sources import SourceOptions, read_sources

    # Only a server-side cursor delivers rows before the division by zero in row 5,000.
    query = "SELECT n AS note_id, 'p' AS mrn, 'Normal.' AS note_text, 1 / (5000 - n) AS q FROM generate_series(1, 5000) n"
    items = []
    with pytest.raises(MercuryError, match="division by zero"):
        items.extend(read_sources([database.url], SourceOptions(query=query)))
    assert len(items) > 4000


@pytest.mark.parametrize("database", ["postgresql"], indirect=True)
def test_a_password_in_the_url_is_never_stored_or_printed(database, tmp_path, command):
    password = sqlalchemy.make_url(POSTGRES_URL).password
    status, *output = command(
        "index", POSTGRES_URL, "--query", database.query, "--index", tmp_path, "--workers", 1
    )
    assert status == 0
    assert password not in str(output)
    assert not any(password.encode() in path.read_bytes() for path in tmp_path.iterdir())


def test_a_source_name_holds_no_secret():
    assert (
        get_source_name("mysql://ann:secret@db/ehr?password=secret&charset=utf8")
        == "mysql://ann@db/ehr?charset=utf8"
    )
    with pytest.raises(MercuryError) as raised:
        get_source_name("mysql://ann:secret@secret@db:port/ehr")
    assert "secret" not in str(raised.value)


def test_a_missing_sqlite_file_is_not_created(tmp_path, read_paths):
    with pytest.raises(MercuryError, match="no such database file"):
        read_paths(f"sqlite:///{tmp_path}/missing.db", query="SELECT 1")
    assert list(tmp_path.iterdir()) == []
