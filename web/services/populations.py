"""A starting population from pasted text or an uploaded table."""

import re
from collections.abc import Iterable
from pathlib import Path

from werkzeug.datastructures import FileStorage

from mercury.errors import MercuryError
from mercury.indexer.sources.patient_lists import read_patient_ids
from mercury.web.services.cohort_service import CohortService
from mercury.web.storage.temporary_files import create_temporary_directory

MAX_EDITABLE_IDS = 2000  # a longer list is corrected as a file


def split_patient_ids(service: CohortService, lines: Iterable[str]) -> list[str]:
    """Split at tabs, commas, semicolons and spaces, but never inside an indexed id.

    If any listed id that contains a space is indexed, spaces separate nothing.
    """
    stripped_lines = [line.strip() for line in lines]
    fields = [
        field
        for line, is_indexed in zip(
            stripped_lines, service.check_indexed(stripped_lines), strict=True
        )
        for field in ([line] if is_indexed else map(str.strip, re.split(r"[\t,;]", line)))
    ]
    if not any(service.check_indexed([field for field in fields if len(field.split()) > 1])):
        fields = [word for field in fields for word in field.split()]
    return [re.sub(r"""^(["'])(.+)\1$""", r"\2", field) for field in fields if field]


def read_uploaded_ids(service: CohortService, upload: FileStorage) -> list[str]:
    suffix = Path(upload.filename or "").suffix.lower()
    with create_temporary_directory(service.database) as directory:
        path = directory / f"ids{suffix if re.fullmatch(r'.[a-z]{3,4}', suffix) else '.txt'}"
        upload.save(path)
        try:
            return read_patient_ids(path)
        except MercuryError as error:
            raise MercuryError(str(error).replace(str(path), "the uploaded file")) from None
