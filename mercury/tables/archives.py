"""Opens ZIP archives, which include Office files."""

import zipfile
from typing import IO

from mercury.tables.errors import TruncatedInputError, UnreadableInputError


def open_zip_archive(stream: IO[bytes], location: str, max_bytes: int) -> zipfile.ZipFile:
    """Raise if the archive is truncated, or unpacks to more than `max_bytes`.

    The declared sizes are reliable: zipfile never decompresses more than a member declares.
    """
    if stream.read(4) == b"PK\x03\x04" and not zipfile.is_zipfile(stream):
        raise TruncatedInputError(location, "its ZIP directory is missing")
    archive = zipfile.ZipFile(stream)
    if sum(member.file_size for member in archive.infolist()) > max_bytes:
        raise UnreadableInputError(location, f"unpacks to over {max_bytes:,} bytes; split the file")
    return archive
