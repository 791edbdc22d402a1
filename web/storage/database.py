"""The work file. It holds ids, criteria and users' notes, and never report text."""

import datetime
import hmac
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mercury.errors import MercuryError
from mercury.web.storage.schema import MIGRATIONS, SCHEMA_VERSION

_BUSY_TIMEOUT_SECONDS = 30
# EXTRA also syncs the directory once the journal is deleted, which is the moment of commit.
_SETTINGS = (
    "foreign_keys = ON",
    "temp_store = MEMORY",
    "secure_delete = ON",
    "synchronous = EXTRA",
)
# SQLite checks the structure of pages and not the content of long values.
_FIND_INVALID_ROWS = (
    "SELECT 1 FROM audit WHERE NOT (json_valid(details) AND json_valid(patient_ids))",
    "SELECT 1 FROM populations WHERE NOT json_valid(patient_ids)",
    "SELECT 1 FROM searches WHERE NOT json_valid(criteria)",
    "PRAGMA foreign_key_check",
)


class NotFoundError(MercuryError):
    """The requested resource does not exist (HTTP 404)."""


class NotAllowedError(MercuryError):
    """The user is authenticated but not authorized (HTTP 403)."""


def get_timestamp() -> str:
    return datetime.datetime.now(datetime.UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


@contextmanager
def translate_database_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            raise OSError(None, str(error), str(path)) from None
        raise MercuryError(
            f"cannot use {path} ({error}); check its permissions, or restore it from a backup"
        ) from None


def is_work_file_damaged(path: Path) -> bool:
    """Opens `path` for writing, because SQLite may have to roll back an interrupted commit."""
    try:
        with closing(sqlite3.connect(path, timeout=_BUSY_TIMEOUT_SECONDS)) as connection:
            _check_integrity(connection, "integrity_check")
            return any(connection.execute(query).fetchone() for query in _FIND_INVALID_ROWS)
    except sqlite3.DatabaseError:
        return True


def _check_integrity(connection: sqlite3.Connection, pragma: str) -> None:
    if not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
        raise sqlite3.DatabaseError("the file is empty")
    if connection.execute(f"PRAGMA {pragma}(1)").fetchone() != ("ok",):
        raise sqlite3.DatabaseError("the file is damaged")


def _create_work_file(path: Path) -> None:
    """The file appears whole or not at all, so an empty one always means lost data."""
    with TemporaryDirectory(prefix=f".{path.name}-", dir=path.parent) as directory:
        draft = Path(directory, path.name)
        draft.touch(0o600)
        with closing(sqlite3.connect(draft)) as connection:
            connection.executescript(
                f"BEGIN; {''.join(MIGRATIONS)} PRAGMA user_version = {SCHEMA_VERSION}; COMMIT;"
            )
        try:
            path.hardlink_to(draft)  # unlike a rename, it never replaces another process's file
        except OSError:
            if not path.exists():  # the file system has no hard links
                draft.rename(path)


class Database:
    """A thread-safe SQLite connection. The rollback journal keeps all commits in one file."""

    def __init__(self, path: Path) -> None:
        self.path, self._lock = path, threading.RLock()
        with translate_database_errors(path):
            if not path.exists():
                _create_work_file(path)
            self._connection = sqlite3.connect(
                path, timeout=_BUSY_TIMEOUT_SECONDS, isolation_level=None, check_same_thread=False
            )
            try:
                for setting in _SETTINGS:
                    self._connection.execute(f"PRAGMA {setting}")
                self._check_schema()
                self._secret = str(self.fetch_rows("SELECT value FROM secret")[0][0]).encode()
            except BaseException:
                self._connection.close()
                raise

    def _check_schema(self) -> None:
        version = self.fetch_rows("PRAGMA user_version")[0][0]
        if version > SCHEMA_VERSION:
            raise MercuryError(
                f"{self.path} has format {version}, and this Mercury reads format {SCHEMA_VERSION};"
                " upgrade Mercury"
            )
        _check_integrity(self._connection, "quick_check")
        if version == 0:
            raise MercuryError(f"{self.path} is another program's database; name a new file")
        if version < SCHEMA_VERSION:
            self._migrate_schema(version)

    def _migrate_schema(self, version: int) -> None:
        """Run the migrations from format `version` in one transaction."""
        statements = "".join(MIGRATIONS[version:])
        try:
            self._connection.executescript(
                f"BEGIN IMMEDIATE; {statements} PRAGMA user_version = {SCHEMA_VERSION}; COMMIT;"
            )
        except sqlite3.OperationalError:
            self._connection.rollback()
            # Another process may have migrated the file since `version` was read.
            if self.fetch_rows("PRAGMA user_version")[0][0] != SCHEMA_VERSION:
                raise

    def fetch_rows(self, query: str, *values: object) -> list[Any]:
        with self._lock:
            return self._connection.execute(query, values).fetchall()

    @contextmanager
    def begin_transaction(self) -> Iterator[sqlite3.Connection]:
        """Run an atomic, durable transaction. A nested call joins the outer transaction."""
        with self._lock:
            if self._connection.in_transaction:
                yield self._connection
                return
            self._connection.execute("BEGIN IMMEDIATE")
            with self._connection:
                yield self._connection

    def make_opaque_id(self, kind: str, text: str) -> str:
        """Return a stable HMAC of `text` for use in URLs; `text` cannot be recovered from it."""
        return hmac.digest(self._secret, f"{kind}:{text}".encode(), "sha256").hex()[:20]

    def close(self) -> None:
        with self._lock:
            self._connection.close()
