"""What jobs remember apart from the reports: the ledger, and the list of removed ids."""

import hmac
from collections import defaultdict
from collections.abc import Iterable, Set
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import msgspec

from mercury.indexer.format.manifest import Manifest, read_required_file

LinkKind = Literal["replaces", "addendum_to", "duplicate_of"]
IdKind = Literal["patient", "unpadded patient", "predecessor", "report"]
_DIGEST_BYTES = 12


class Link(msgspec.Struct, array_like=True, frozen=True, order=True):
    """Two report ids that belong to one report."""

    report_id: str
    kind: LinkKind
    target_id: str


class Tombstone(msgspec.Struct, array_like=True, frozen=True):
    """Cancels a report's versions, except those known to be later than `time`."""

    time: int | None
    patient_digest: bytes | None  # None cancels the versions of any patient


class SourceState(msgspec.Struct):
    options: dict[str, Any] = {}  # the options that were given, by keyword
    cursor: str | None = None


class Ledger(msgspec.Struct, omit_defaults=True, dict=True):
    """The state that makes a job's result independent of the order in which inputs arrive."""

    merges: dict[str, str] = {}  # retired patient id -> surviving id; acyclic
    alias_ids: dict[str, None] = {}  # the keys of `merges` that their source still uses
    # Patient ids that lost all their reports to one other patient. Only reviews follow these.
    successors: dict[str, str] = {}
    # Patient id -> its owner on the removal list. Nonempty only between two commits of a job.
    pending_removals: dict[str, bytes] = {}
    links: list[Link] = []
    tombstones: dict[bytes, list[Tombstone]] = {}  # by the digest of the report id
    default_namespaces: dict[str, str] = {}  # "KIND:SOURCE NAMESPACE" -> the one left unwritten
    padded_ids: Literal["same", "distinct"] | None = None
    sources: dict[str, SourceState] = {}
    renamed_sources: dict[int, int] = {}  # `Document.source` -> that of the source's new name

    def resolve_patient(self, patient_id: str) -> str:
        while patient_id in self.merges:
            patient_id = self.merges[patient_id]
        return patient_id

    def follow_successors(self, patient_id: str) -> str:
        """The id that a review of `patient_id` now belongs to."""
        visited_ids = set()
        while patient_id not in visited_ids:
            visited_ids.add(patient_id)
            patient_id = self.merges.get(patient_id) or self.successors.get(patient_id, patient_id)
        return patient_id

    def add_tombstone(self, report_digest: bytes, tombstone: Tombstone) -> bool:
        """Return whether it is new."""
        tombstones = self.tombstones.setdefault(report_digest, [])
        if is_new := tombstone not in tombstones:
            tombstones.append(tombstone)
        return is_new

    def discard_links(self, report_ids: Set[str]) -> None:
        self.links = [
            each for each in self.links if report_ids.isdisjoint((each.report_id, each.target_id))
        ]

    def list_aliases(self, patient_id: str) -> list[str]:
        """The surviving id, then every id merged into it. Call it only once `merges` is final."""
        surviving_id = self.resolve_patient(patient_id)
        return [surviving_id, *self._retired_ids.get(surviving_id, ())]

    def list_linked_ids(self, report_id: str) -> list[str]:
        """The connected component of `report_id`. Call it only once `links` is final."""
        component, pending = {report_id}, [report_id]
        while pending:
            for link in self.list_links(pending.pop()):
                added = {link.report_id, link.target_id} - component
                component |= added
                pending += added
        return sorted(component)

    def list_links(self, report_id: str) -> list[Link]:
        """The links from or to `report_id`."""
        return self._links_by_id.get(report_id, [])

    @cached_property
    def _retired_ids(self) -> dict[str, list[str]]:
        retired_ids = defaultdict(list)
        for retired_id in self.merges:
            retired_ids[self.resolve_patient(retired_id)].append(retired_id)
        return retired_ids

    @cached_property
    def _links_by_id(self) -> dict[str, list[Link]]:
        links_by_id = defaultdict(list)
        for link in self.links:
            links_by_id[link.report_id].append(link)
            links_by_id[link.target_id].append(link)
        return links_by_id


class RemovalList:
    """Removed ids, as keyed digests. Each maps to the digest of the id that was named."""

    def __init__(self, secret: str, owners: dict[bytes, bytes]) -> None:
        self._secret, self.owners = secret.encode(), owners

    def compute_digest(self, kind: IdKind, value: str) -> bytes:
        message = f"{kind}:{value}".encode(errors="surrogatepass")
        return hmac.digest(self._secret, message, "sha256")[:_DIGEST_BYTES]

    def find_owner(self, kind: IdKind, value: str) -> bytes | None:
        return self.owners.get(self.compute_digest(kind, value)) if self.owners else None

    def add_ids(self, kind: IdKind, values: Iterable[str], owner: bytes) -> None:
        self.owners.update((self.compute_digest(kind, value), owner) for value in values)

    def discard_owner(self, owner: bytes) -> None:
        self.owners = {digest: each for digest, each in self.owners.items() if each != owner}


def encode_ledger(ledger: Ledger) -> bytes | None:
    """None for an empty ledger, which needs no file."""
    data = msgspec.msgpack.encode(ledger)
    return None if data == msgspec.msgpack.encode(Ledger()) else data


def decode_ledger(data: bytes | None) -> Ledger:
    return msgspec.msgpack.decode(data, type=Ledger) if data else Ledger()


def encode_removals(removals: RemovalList) -> bytes | None:
    return (
        msgspec.msgpack.encode(dict(sorted(removals.owners.items()))) if removals.owners else None
    )


def decode_removals(secret: str, data: bytes | None) -> RemovalList:
    return RemovalList(
        secret, msgspec.msgpack.decode(data, type=dict[bytes, bytes]) if data else {}
    )


def read_ledger(directory: Path, manifest: Manifest) -> Ledger:
    return decode_ledger(
        read_required_file(directory, manifest.ledger) if manifest.ledger else None
    )


def read_removals(directory: Path, manifest: Manifest) -> RemovalList:
    data = read_required_file(directory, manifest.removals) if manifest.removals else None
    return decode_removals(manifest.secret, data)
