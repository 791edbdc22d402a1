"""A readable input: a file on disk, a member of an archive, or a copy of standard input."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import IO

from mercury.tables.errors import escape_path


@dataclass(frozen=True, eq=False)
class InputFile:
    name: str  # for messages: "export.zip/notes.csv"
    path: PurePath  # gives the suffix and any ids; without ".gz", and need not exist
    open: Callable[[], IO[bytes]]  # a new, seekable stream on each call
    encoding: str | None = None  # as declared by the user

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()


def to_input_file(source: Path | InputFile, encoding: str | None = None) -> InputFile:
    if isinstance(source, InputFile):
        return source
    return InputFile(escape_path(source), source, lambda: source.open("rb"), encoding)
