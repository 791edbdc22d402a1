"""Temporary directories for uploads and exports, beside the work file and never in /tmp."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from mercury.web.storage.database import Database


def _get_prefix(database: Database) -> str:
    return f"{database.path.name}-scratch-"


@contextmanager
def create_temporary_directory(database: Database) -> Iterator[Path]:
    with TemporaryDirectory(prefix=_get_prefix(database), dir=database.path.parent) as directory:
        yield Path(directory)


def delete_temporary_directories(database: Database) -> None:
    """A killed server may have left part of an export, with report text in it."""
    for path in database.path.parent.iterdir():
        if path.name.startswith(_get_prefix(database)):
            shutil.rmtree(path, ignore_errors=True)
