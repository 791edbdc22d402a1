"""The rows of a SQL query, through SQLAlchemy."""

import contextlib
import datetime
import decimal
import hashlib
import json
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from mercury.errors import MercuryError
from mercury.indexer.reports import SourceCursor, SourceItem, SourceLayout, SourceWarning
from mercury.indexer.sources.extras import require_extra
from mercury.indexer.sources.records import Record, convert_records_to_rows
from mercury.indexer.sources.rows import JobSettings
from mercury.indexer.sources.table_reports import read_table_reports
from mercury.tables.header import ColumnSchema, MissingColumnError
from mercury.tables.table import Row

PASSWORD_VARIABLE = "MERCURY_DB_PASSWORD"
_URL = re.compile(r"[A-Za-z][\w+.-]+://")
_SECRET_PARAMETER = re.compile("pass|pwd|secret|token|key$|credential|odbc_connect", re.IGNORECASE)
_READ_ONLY_STATEMENTS = {
    "sqlite": "PRAGMA query_only = ON",
    **dict.fromkeys(["postgresql", "mysql", "mariadb", "oracle"], "SET TRANSACTION READ ONLY"),
}
_BATCH_ROWS = 500
_MAX_ERROR_LENGTH = 300  # characters
_CURSOR_PARSERS: dict[str, Callable[[str], object]] = {
    "int": int,
    "float": float,
    "str": str,
    "Decimal": decimal.Decimal,
    "date": datetime.date.fromisoformat,
    "datetime": datetime.datetime.fromisoformat,
    "bytes": bytes.fromhex,  # SQL Server's rowversion
}


def is_database_url(source: object) -> bool:
    return isinstance(source, str) and bool(_URL.match(source))


def _parse_url(text: str) -> Any:
    with require_extra("sql", "a database"):
        import sqlalchemy

    try:
        url = sqlalchemy.make_url(text)
    except sqlalchemy.exc.ArgumentError, ValueError:
        url = None
    if url is None or "@" in (url.host or ""):  # the text is not quoted: it may hold a password
        raise MercuryError(
            "the database URL is not like postgresql://user@host:5432/database;"
            f" give any password in {PASSWORD_VARIABLE}"
        )
    if url.get_backend_name() == "sqlite" and url.database and "uri" not in url.query:
        return url.set(database=str(Path(url.database).expanduser().absolute()))
    return url


def redact_url(text: str) -> str:
    """The URL without its password or any secret parameter."""
    url = _parse_url(text)
    url = url.difference_update_query(list(filter(_SECRET_PARAMETER.search, url.query)))
    return str(url._replace(password=None).render_as_string())


def read_database(url: str, columns: ColumnSchema, settings: JobSettings) -> Iterator[SourceItem]:
    query = _Query(url, settings)
    name = query.source_name

    def iterate_rows(tracks_cursor: bool = False) -> Iterator[Row]:
        return convert_records_to_rows(query.iterate_records(columns, tracks_cursor), columns, name)

    layout = SourceLayout(name, name, "sql")
    yield from read_table_reports(iterate_rows(True), iterate_rows, settings, layout)
    if _parse_url(url).password:
        message = f"other users can see a password on a command line; set {PASSWORD_VARIABLE}"
        yield SourceWarning(name, message)
    if cursor := query.format_cursor():
        yield SourceCursor(name, cursor)


class _Query:
    def __init__(self, url: str, settings: JobSettings) -> None:
        options = settings.options
        self.source_name = redact_url(url)
        if not options.query:
            raise MercuryError(f"{self.source_name} needs --query, with a SELECT statement")
        self._url = _parse_url(url)
        self._sql = options.query.strip().rstrip(";")
        self._column = options.incremental
        # A cursor holds only for the rows that the same query and filters selected.
        selection = [self._sql, self._column, options.eeg_only, list(options.filters)]
        self._digest = hashlib.sha256(json.dumps(selection).encode()).hexdigest()[:16]
        self._start: Any = None
        if self._column and (stored := options.cursors.get(self.source_name)):
            digest, type_name, text = json.loads(stored)
            self._start = _CURSOR_PARSERS[type_name](text) if digest == self._digest else None
        self._maximum = self._start

    def format_cursor(self) -> str | None:
        value = self._maximum
        if value is None:
            return None
        text = value.hex() if isinstance(value, bytes) else str(value)
        return json.dumps([self._digest, type(value).__name__, text])

    def iterate_records(self, columns: ColumnSchema, tracks_cursor: bool) -> Iterator[Record]:
        with self._open_connection() as connection:
            result = connection.execute(self._build_statement())
            names = list(result.keys())
            # Records are mappings, which would hide a repeated name; and there may be no row.
            header = columns.parse_header(names)
            columns.validate_header(self.source_name, header, names)
            if self._column and self._column not in names:
                raise MissingColumnError(self.source_name, "--incremental", [self._column], names)
            for number, row in enumerate(result, 1):
                record = {
                    n: bytes(v) if type(v) is memoryview else v
                    for n, v in zip(names, row, strict=True)
                }
                if tracks_cursor and self._column:
                    self._advance_cursor(record[self._column])
                yield f"{self.source_name}, row {number}", record

    def _advance_cursor(self, value: Any) -> None:
        if value is None:
            return
        is_orderable_text = not isinstance(value, str) or re.match(
            r"\d{4}-\d\d-\d\d|\d{8,14}$", value
        )
        is_mixed = self._maximum is not None and isinstance(value, str) != isinstance(
            self._maximum, str
        )
        if type(value).__name__ not in _CURSOR_PARSERS or not is_orderable_text or is_mixed:
            raise MercuryError(
                f"--incremental {self._column} must hold only numbers, or only timestamps that"
                " start with their year; cast it in the query"
            )
        self._maximum = value if self._maximum is None else max(self._maximum, value)

    def _build_statement(self) -> Any:
        import sqlalchemy

        sql = self._sql.replace(":", r"\:")  # otherwise "10:30" could be a parameter
        if not self._column or self._start is None:
            return sqlalchemy.text(sql)
        column: Any = sqlalchemy.column(self._column)
        # Rows at the cursor are read again, because more may have been added with the same value.
        return (
            sqlalchemy.select(sqlalchemy.text("*"))
            .select_from(sqlalchemy.text(f"({sql}\n) source_rows"))
            .where(sqlalchemy.or_(column >= self._start, column.is_(None)))
        )

    @contextlib.contextmanager
    def _open_connection(self) -> Iterator[Any]:
        """A read-only connection that streams its results, and never commits."""
        import sqlalchemy

        url, backend = self._url, self._url.get_backend_name()
        if url.drivername in ("postgresql", "postgres"):
            url, backend = url.set(drivername="postgresql+pg8000"), "postgresql"
        if backend == "sqlite":
            if "uri" not in url.query and not Path(url.database or "").is_file():
                raise MercuryError(f"{self.source_name}: no such database file; check the path")
        elif url.username and not url.password:
            url = url.set(password=os.environ.get(PASSWORD_VARIABLE))
        try:
            engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
            with engine.connect() as connection:
                if backend in _READ_ONLY_STATEMENTS:
                    connection.exec_driver_sql(_READ_ONLY_STATEMENTS[backend])
                yield connection.execution_options(yield_per=_BATCH_ROWS)
        except ImportError as error:
            raise MercuryError(
                f"{self.source_name}: its driver is missing; install {error.name}"
            ) from None
        except (sqlalchemy.exc.SQLAlchemyError, OSError) as error:
            raise MercuryError(
                f"{self.source_name}: {_describe_error(error, url, self._sql)}"
            ) from None
        except MercuryError:
            raise
        except Exception as error:  # a driver's own error, such as for an unknown URL parameter
            raise MercuryError(
                f"{self.source_name}: the driver failed ({type(error).__name__}); check the URL"
            ) from None


def _describe_error(error: Exception, url: Any, sql: str) -> str:
    """The database's message, without the password or any quoted value from a row."""
    cause = getattr(error, "orig", None) or error
    detail = cause.args[0] if cause.args else ""
    message = detail.get("M", "") if isinstance(detail, dict) else str(cause)  # pg8000's fields
    if url.password:
        message = message.replace(url.password, "***")
    known_text = f"{sql} {url}".lower()
    for quote in re.finditer(r"(?<!\w)([\"'])(.*?)(?:\1|$)", message, re.DOTALL):
        if quote[2].lower() not in known_text:
            message = message[: quote.start()] + "..."
            break
    message = message.partition("\n")[0][:_MAX_ERROR_LENGTH]
    if "password" in message.lower() or "authentication" in message.lower():
        return f"{message}; check the user name, and the password in {PASSWORD_VARIABLE}"
    return f"{message}; check the URL and the query"
