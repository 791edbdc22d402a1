"""Libraries that only some sources need."""

import contextlib
from collections.abc import Iterator

from mercury.errors import MercuryError


@contextlib.contextmanager
def require_extra(extra: str, source_kind: str) -> Iterator[None]:
    """Wrap an optional import. A missing library aborts the job instead of rejecting files."""
    try:
        yield
    except ImportError:
        raise MercuryError(
            f"reading {source_kind} needs the {extra} extra:"
            f' run pip install ".[{extra}]" in the checkout'
        ) from None
