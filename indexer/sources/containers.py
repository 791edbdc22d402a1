"""Compressed files, ZIP archives and standard input, as files that can be read more than once.

Nothing is unpacked to a named file, so that no report text outlives a job that is killed.
"""

import functools
import gzip
import io
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Any, cast

from mercury.indexer.sources.directories import is_ignored_name
from mercury.tables.archives import open_zip_archive
from mercury.tables.errors import (
    TruncatedInputError,
    UnreadableInputError,
    escape_path,
    translate_os_errors,
    translate_parse_errors,
)
from mercury.tables.input_file import InputFile

# An archive may unpack to the larger of these two. Reports compress 5 to 20 times.
MAX_UNPACKED_BYTES = 200_000_000
MAX_COMPRESSION_RATIO = 200
STANDARD_INPUT = "-"
CONTAINER_SUFFIXES = (".gz", ".zip")
_CHUNK_BYTES = 1 << 20


def unpack_container(file: InputFile) -> list[InputFile]:
    """The files in a .gz or .zip file, sorted by name. Their checksums are verified first."""
    with translate_os_errors(file.name):
        with file.open() as stream:
            max_bytes = max(MAX_UNPACKED_BYTES, MAX_COMPRESSION_RATIO * stream.seek(0, io.SEEK_END))
        if file.suffix == ".gz":
            return [_unpack_gzip(file, max_bytes)]
        with translate_parse_errors(file.name, "a ZIP archive"):
            return list(_unpack_zip(file, max_bytes))


class _GzipStream(gzip.GzipFile):
    def __init__(self, file: InputFile) -> None:
        self._compressed = file.open()
        super().__init__(fileobj=self._compressed, mode="rb")

    def close(self) -> None:
        super().close()
        self._compressed.close()


def _unpack_gzip(file: InputFile, max_bytes: int) -> InputFile:
    with translate_parse_errors(file.name, "a gzip file"), _GzipStream(file) as stream:
        try:
            while stream.read(_CHUNK_BYTES):
                if stream.tell() > max_bytes:
                    reason = f"unpacks to over {max_bytes:,} bytes; unpack it first"
                    raise UnreadableInputError(file.name, reason)
        except EOFError:
            raise TruncatedInputError(file.name, "the compressed data has no end") from None
    return InputFile(
        file.name,
        file.path.with_suffix(""),
        lambda: cast(IO[bytes], _GzipStream(file)),
        file.encoding,
    )


def _unpack_zip(file: InputFile, max_bytes: int) -> Iterator[InputFile]:
    archive = open_zip_archive(io.BufferedReader(_SharedStream(file.open())), file.name, max_bytes)
    if archive.testzip():
        raise UnreadableInputError(file.name, "a member fails its checksum; copy the archive again")
    for member in sorted(archive.infolist(), key=lambda member: member.filename):
        path = PurePosixPath(member.filename.replace("\\", "/").lstrip("/"))
        if not member.is_dir() and not any(is_ignored_name(p) for p in path.parts if p != ".."):
            name = f"{file.name}/{escape_path(path)}"
            open_member = functools.partial(archive.open, member)
            yield InputFile(name, file.path / path, open_member, file.encoding)


class _StreamOwner:
    """Closes a stream when the last reader of it has gone."""

    def __init__(self, stream: IO[bytes]) -> None:
        self.stream = stream

    def __del__(self) -> None:
        self.stream.close()


class _SharedStream(io.RawIOBase):
    """A reader, with a position of its own, of a stream that others also read."""

    def __init__(self, source: IO[bytes] | _StreamOwner) -> None:
        self._owner = source if isinstance(source, _StreamOwner) else _StreamOwner(source)
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._owner.stream.seek(self._position)
        self._position = self._owner.stream.seek(offset, whence)
        return self._position

    def readinto(self, buffer: Any) -> int:
        self._owner.stream.seek(self._position)
        data = self._owner.stream.read(len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


def copy_standard_input(directory: Path | None, encoding: str | None) -> InputFile:
    """Copy standard input to an unnamed file in `directory`, or else in the temporary directory."""
    name = "standard input"
    if sys.stdin is None or sys.stdin.isatty():
        raise UnreadableInputError(name, "nothing is piped in; pipe an export into the command")
    with translate_os_errors(name):
        existing_directory = directory if directory and directory.is_dir() else None
        owner = _StreamOwner(tempfile.TemporaryFile(dir=existing_directory))  # noqa: SIM115
        shutil.copyfileobj(sys.stdin.buffer, owner.stream)
        owner.stream.seek(0)
        signature = owner.stream.read(4)
    suffix = ".gz" if signature.startswith(b"\x1f\x8b") else ""
    if signature == b"PK\x03\x04":
        with translate_parse_errors(name, "a ZIP archive"):
            owner.stream.seek(0)
            is_workbook = (
                "xl/workbook.xml" in open_zip_archive(owner.stream, name, sys.maxsize).namelist()
            )
        suffix = ".xlsx" if is_workbook else ".zip"
    path = PurePosixPath(STANDARD_INPUT + suffix)
    return InputFile(name, path, lambda: io.BufferedReader(_SharedStream(owner)), encoding)
