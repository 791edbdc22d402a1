"""One-line errors for unreadable input."""

import contextlib
import os
from collections.abc import Iterator

from mercury.errors import MercuryError


class UnreadableInputError(MercuryError):
    """Holds `location` and `reason` separately, so that a caller can log it and continue."""

    def __init__(self, location: str | os.PathLike[str], reason: str) -> None:
        super().__init__(location, reason)
        self.location = escape_path(location)
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.location}: {self.reason}"


class TruncatedInputError(UnreadableInputError):
    """The file ends in mid-record."""

    def __init__(self, location: str | os.PathLike[str], evidence: str) -> None:
        super().__init__(location, f"the file is truncated: {evidence}; export or copy it again")


def escape_path(name: str | os.PathLike[str]) -> str:
    """Escape line breaks and undecodable bytes in a file name."""
    text = os.fspath(name)
    return text if text.isprintable() else repr(text)[1:-1]


@contextlib.contextmanager
def translate_os_errors(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise UnreadableInputError(path, "no such file or folder; check the path") from None
    except IsADirectoryError:
        raise UnreadableInputError(path, "this is a folder; name a file") from None
    except OSError as error:
        raise UnreadableInputError(
            path, f"cannot be read ({error.strerror or 'damaged'})"
        ) from None


@contextlib.contextmanager
def translate_parse_errors(location: str | os.PathLike[str], format_name: str) -> Iterator[None]:
    """Replace any parser exception, whose message may quote patient text, with a safe one."""
    try:
        yield
    except MercuryError:
        raise
    except Exception:
        reason = f"damaged, password-protected or not {format_name}; save or export it again"
        raise UnreadableInputError(location, reason) from None
