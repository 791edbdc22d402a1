"""What the columns beside the report fields are used for: context, sections or metadata."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from mercury.indexer.sources.columns import REPORT_FIELDS, get_default_aliases
from mercury.indexer.sources.options import SourceOptions
from mercury.indexer.sources.personal_columns import is_personal_column
from mercury.tables.header import normalize_name

# In order of preference. Case, spaces and punctuation are ignored.
_CONTEXT_ALIASES = {
    "status": "report_status result_status note_status document_status doc_status "
    "completion_status signature_status status",
    "version_time": "version_datetime version_date updated_at last_updated last_update "
    "update_datetime update_time update_date updated updated_on updated_date last_modified "
    "modified_at modified_date modified_on modified_time modified last_modified_date "
    "last_updated_date last_edited edited_at amended_at signed_at signed_datetime signed_time "
    "signed_date signed_on sign_date finalized_at finalized_date verified_at verified_date "
    "status_time status_date issued issued_at result_datetime result_time result_dttm "
    "store_time version_ts",
    "version": "version_number version_no version_id report_version note_version revision",
    "deleted": "is_deleted deleted_yn deleted_flag deleted_at is_error entered_in_error "
    "is_cancelled cancelled canceled is_voided voided retracted",
    "addendum": "addendum_text addenda addendum_note",
    "addendum_to": "addendum_of parent_report_id parent_note_id parent_document_id parent_id",
    "replaces": "replaces_id replaces_report_id supersedes",
    "merged_into": "merged_to merged_into_id surviving_patient_id surviving_mrn",
    "patient_namespace": "assigning_authority mrn_authority mrn_system patient_id_system",
    "report_namespace": "report_id_system accession_system",
    "start_time": "start_datetime recording_start recording_start_time eeg_start eeg_start_time "
    "study_start study_time eeg_time exam_time start_dttm start",
    "note_type": "note_title document_type doc_type report_type note_class note_category title "
    "procedure_name proc_name procedure exam_name exam_type test_name study_type modality "
    "note_source_value category type",
}
_SECTION_COLUMNS = (
    *("history", "clinical history", "indication", "medications", "description", "findings"),
    *("impression", "interpretation", "conclusion", "clinical correlation"),
)
_ADDENDUM_COLUMN = re.compile(r"addendum(?:text)?\d+")


class ColumnRoles(NamedTuple):
    context: dict[str, str]  # context field -> column
    note_types: tuple[str, ...]  # every column that may give the kind of note
    sections: tuple[tuple[str, str], ...]  # (column, header in the text); addenda come last
    metadata: tuple[str, ...]
    requested: frozenset[str]  # metadata columns that the user asked for
    omitted: tuple[str, ...]  # they name a person


def assign_column_roles(names: Sequence[str], options: SourceOptions) -> ColumnRoles:
    """`names` are the keys of a row: report fields, and other columns under their headers."""
    other_names = [name for name in names if name not in REPORT_FIELDS]
    name_by_key = {normalize_name(name): name for name in reversed(other_names)}
    matches = {}
    for field, defaults in _CONTEXT_ALIASES.items():
        aliases = [field, *defaults.split()]
        if field in options.columns:  # the schema has renamed that column to `field`
            aliases = [field] if options.columns[field] else []
        matches[field] = [name_by_key[k] for k in map(normalize_name, aliases) if k in name_by_key]
    addenda = (
        matches["addendum"]
        + [n for k, n in name_by_key.items() if _ADDENDUM_COLUMN.fullmatch(k)][::-1]
    )
    sections = [(name, header) for name in other_names if (header := _get_section_header(name))]
    requested_keys = set(map(normalize_name, options.keep_columns))
    requested = {name for name in other_names if normalize_name(name) in requested_keys}
    if "birth_date" in names and requested_keys & {
        *map(normalize_name, get_default_aliases("birth_date"))
    }:
        requested.add("birth_date")
    omitted = [name for name in other_names if name not in requested and is_personal_column(name)]
    return ColumnRoles(
        {field: columns[0] for field, columns in matches.items() if columns},
        tuple(matches["note_type"]),
        (*sections, *((name, "ADDENDUM") for name in addenda)),
        tuple(n for n in names if n in requested or (n in other_names and n not in omitted)),
        frozenset(requested),
        tuple(omitted),
    )


def _get_section_header(column: str) -> str | None:
    words = " ".join(re.findall("[a-z]+", column.lower())).removesuffix(" text")
    return words.upper() if words in _SECTION_COLUMNS else None
