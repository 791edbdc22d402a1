"""Changes that users make to the index itself: named definitions and template sentences."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import msgspec

from mercury.errors import MercuryError
from mercury.indexer.reader.snapshot import Snapshot
from mercury.indexer.writer import templates
from mercury.indexer.writer.builder import Resources
from mercury.indexer.writer.definitions import update_definitions
from mercury.query.criteria import Criteria, Finding, Group, iterate_conditions
from mercury.query.definitions import SAVED_BY, Definition, load_definitions
from mercury.ranking.index import Index
from mercury.web.services.cohort_service import CohortService
from mercury.web.storage.cohorts import MAX_NAME_LENGTH, get_tiers
from mercury.web.storage.database import NotAllowedError, NotFoundError
from mercury.web.storage.reviews import fold_user_name

_Rows = list[dict[str, str]]


@dataclass
class ListedDefinition:
    name: str
    terms: list[str]
    items: list[tuple[str, int | None]]  # question, points
    source: str
    is_own: bool  # this user saved it


def is_index_writable(index: Index) -> bool:
    """New files have mode 0600, so writing another user's index would lock its owner out."""
    directory = index.snapshot.directory
    is_owner = os.name != "posix" or os.geteuid() == directory.stat().st_uid
    return is_owner and os.access(directory, os.W_OK)


@contextmanager
def _write_index(service: CohortService) -> Iterator[None]:
    if not is_index_writable(service.index):
        raise NotAllowedError("this server cannot write to the index; ask whoever maintains it")
    try:
        yield
    except OSError as error:
        raise MercuryError(f"the index could not be written: {error.strerror}") from None


def mark_templates(service: CohortService, mark: Sequence[str], unmark: Sequence[str]) -> None:
    with _write_index(service):
        service.record_event("templates", mark=list(mark), unmark=list(unmark))
        templates.mark_templates(service.index.snapshot.directory, mark, unmark, Resources())


def _get_definitions(snapshot: Snapshot) -> dict[str, Definition]:
    return load_definitions(snapshot.manifest.own_definitions).by_name


def _is_saved_by(definition: Definition, user: str) -> bool:
    return fold_user_name(definition.source) == fold_user_name(SAVED_BY + user)


def list_definitions(service: CohortService) -> list[ListedDefinition]:
    return [
        ListedDefinition(d.name, d.terms, d.items, d.source, _is_saved_by(d, service.user))
        for _, d in sorted(_get_definitions(service.index.snapshot).items())
    ]


def save_definition(service: CohortService, name: str, criteria: Criteria) -> None:
    """Save `criteria`, less their starting population, so that questions can name them."""
    name = " ".join(name.split())
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise MercuryError(f"give the definition a name of 1 to {MAX_NAME_LENGTH} characters")
    criteria = Criteria.from_dict(msgspec.structs.replace(criteria, population=None))

    def build_rows(snapshot: Snapshot) -> _Rows:
        index = Index(snapshot)
        _require_unused_name(index, name)
        question = index.format_question(_make_scope_explicit(criteria))
        row = {"name": name, "question": question, "source": SAVED_BY + service.user}
        rows = [*snapshot.manifest.own_definitions, row]
        manifest = msgspec.structs.replace(snapshot.manifest, own_definitions=rows)
        _require_same_cohort(Index(replace(snapshot, manifest=manifest)), name, criteria)
        service.record_event("define", name=name, question=question)
        return rows

    with _write_index(service):
        update_definitions(service.index.snapshot.directory, build_rows)


def delete_definition(service: CohortService, name: str) -> None:
    def build_rows(snapshot: Snapshot) -> _Rows:
        definitions = dict(_get_definitions(snapshot))
        if (definition := definitions.pop(name.lower(), None)) is None:
            raise NotFoundError("there is no such definition; it may have been deleted")
        if not _is_saved_by(definition, service.user):
            raise NotAllowedError("only the user who saved a definition can delete it")
        for other in definitions.values():
            if any(
                _uses_definition(Index(snapshot), text, definition.name) for text, _ in other.items
            ):
                raise MercuryError(f"the definition '{other.name}' uses it; delete that first")
        service.record_event("undefine", name=definition.name)
        return [row for row in snapshot.manifest.own_definitions if row["name"] != definition.name]

    with _write_index(service):
        update_definitions(service.index.snapshot.directory, build_rows)


def _uses_definition(index: Index, question: str, name: str) -> bool:
    conditions = iterate_conditions(index.parse(question).criteria)
    return any(isinstance(each, Group) and each.name == name for each in conditions)


def _require_unused_name(index: Index, name: str) -> None:
    """A name that already has a meaning would change other users' questions."""
    if name.lower() in _get_definitions(index.snapshot):
        raise MercuryError(f"there is already a definition '{name}'; choose another name")
    try:
        conditions = [each for item in index.parse(name).criteria for each in item.any_of]
    except MercuryError:
        return
    if not any(isinstance(each, Finding) and each.words for each in conditions):
        raise MercuryError(
            f"'{name}' already has a meaning in questions; add a word, as in '{name} cohort A'"
        )


def _make_scope_explicit(criteria: Criteria) -> Criteria:
    """A definition is met in one EEG, so `patient` scope is written into each criterion."""
    explicit = Criteria.from_dict(criteria)
    anchors = {each.relation.other for each in criteria.criteria if each.relation}
    for position, criterion in enumerate(explicit.criteria if criteria.scope == "patient" else ()):
        is_clinical = all(isinstance(each, Finding | Group) for each in criterion.any_of)
        if is_clinical and not criterion.has_timing and position not in anchors:
            criterion.occurrence = "any"
    return explicit


def _require_same_cohort(index: Index, name: str, criteria: Criteria) -> None:
    if not _uses_definition(index, name, name):
        raise MercuryError(f"a question would not read '{name}' as a name; use plain words")
    if get_tiers(index.search(name, None)) != get_tiers(index.search(criteria, None)):
        raise MercuryError(
            "as a definition, these criteria would find other patients; choose 'Met in one EEG',"
            " and set 'In which EEG' on each criterion that may be met in another"
        )
