"""Lists the files of a source: a file, a directory, an archive or standard input."""

import stat
from collections.abc import Iterator, Sequence
from pathlib import Path

from mercury.indexer.reports import Rejection, Truncation
from mercury.indexer.sources.containers import (
    CONTAINER_SUFFIXES,
    STANDARD_INPUT,
    copy_standard_input,
    unpack_container,
)
from mercury.indexer.sources.directories import walk_directory
from mercury.tables.errors import TruncatedInputError, UnreadableInputError, translate_os_errors
from mercury.tables.input_file import InputFile, to_input_file

ListedFile = InputFile | Rejection | Truncation


def convert_error(error: UnreadableInputError) -> Rejection | Truncation:
    item_type = Truncation if isinstance(error, TruncatedInputError) else Rejection
    return item_type(error.location, error.reason)


def open_regular_file(path: Path, encoding: str | None) -> InputFile:
    with translate_os_errors(path):
        if not stat.S_ISREG(path.stat().st_mode):  # inputs are read more than once
            raise UnreadableInputError(path, "a pipe or device; give - to read standard input")
    return to_input_file(path, encoding)


class FileLister:
    """A source can be listed more than once; standard input is copied for that."""

    def __init__(
        self, sources: Sequence[Path | str], encoding: str | None, index_directory: Path | None
    ) -> None:
        self._encoding = encoding
        self._index_directory = index_directory
        for path in (source for source in sources if isinstance(source, Path)):
            with translate_os_errors(path):
                path.stat()
            if index_directory and path.resolve().is_relative_to(index_directory.resolve()):
                reason = "this is in the index folder; give --index another folder"
                raise UnreadableInputError(path, reason)
        if STANDARD_INPUT in sources:
            self._standard_input = copy_standard_input(index_directory, encoding)

    def iterate_files(self, source: Path | str) -> Iterator[tuple[ListedFile, bool]]:
        """Yield each file, and whether the user named it and not a directory or archive."""
        if isinstance(source, str):
            yield from self._expand_file(self._standard_input, is_explicit=True)
        elif source.is_dir():
            for entry in walk_directory(source, self._index_directory):
                if isinstance(entry, Rejection):
                    yield entry, False
                else:
                    yield from self._expand_file(entry, is_explicit=False)
        else:
            yield from self._expand_file(source, is_explicit=True)

    def _expand_file(
        self, source: Path | InputFile, is_explicit: bool
    ) -> Iterator[tuple[ListedFile, bool]]:
        try:
            file = open_regular_file(source, self._encoding) if isinstance(source, Path) else source
            # Archives within archives are not unpacked, because their ratios would multiply.
            if file.suffix in CONTAINER_SUFFIXES:
                for member in unpack_container(file):
                    yield member, is_explicit and file.suffix == ".gz"
            else:
                yield file, is_explicit
        except UnreadableInputError as error:
            if is_explicit and not isinstance(error, TruncatedInputError):
                raise
            yield convert_error(error), False
