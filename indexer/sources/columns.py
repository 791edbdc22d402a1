"""The column names that exports use for each report field."""

from collections.abc import Sequence

from mercury.indexer.sources.options import CONTEXT_FIELDS, SourceOptions
from mercury.tables.header import ColumnSchema

# In order of preference. Case, spaces and punctuation are ignored.
_DEFAULT_ALIASES = {
    "report_id": "report_id note_id document_id doc_id report_number report_no accession_number "
    "accession accession_no accession_num study_id eeg_id eeg_number exam_id order_proc_id "
    "order_id note_csn_id record_id id file_name file",
    "patient_id": "patient_id person_id mrn pat_mrn_id patient_mrn medical_record_number pat_id "
    "subject_id bdsp_patient_id patient_number patient_no patient_num pt_id hospital_number "
    "nhs_number pid patient subject",
    "text": "text note_text report_text document_text result_text full_text report_body narrative "
    "report body content note",
    "date": "date study_date eeg_date exam_date date_of_study recording_date service_date "
    "date_of_service procedure_date report_date note_date note_datetime chart_date chart_time "
    "result_date contact_date datetime",
    "age": "age age_years age_yrs age_in_years patient_age age_at_study age_at_eeg age_at_visit",
    "sex": "sex gender patient_sex patient_gender sex_dsc",
    "birth_date": "birth_date date_of_birth dob patient_dob birth_datetime birth_dt pat_dob pt_dob "
    "patient_birth_date birthday",
    "line": "line line_number line_no line_num line_nbr note_line text_line",
    # OMOP's PERSON
    "gender_concept_id": "gender_concept_id",
    "gender_source_value": "gender_source_value",
    "year_of_birth": "year_of_birth birth_year",
    "month_of_birth": "month_of_birth",
    "day_of_birth": "day_of_birth",
}
_FILE_ALIASES = (
    "file file_name file_path report_file report_file_name note_file deidentified_name path"
)
REPORT_FIELDS = frozenset(_DEFAULT_ALIASES)


def get_default_aliases(field: str) -> list[str]:
    return _DEFAULT_ALIASES[field].split()


def build_report_schema(options: SourceOptions, has_report_links: bool = False) -> ColumnSchema:
    """With `has_report_links`, a side table supplies patient_id, so that column is optional."""
    aliases = {field: defaults.split() for field, defaults in _DEFAULT_ALIASES.items()}
    aliases |= {field: [] for field in CONTEXT_FIELDS if options.columns.get(field)}
    required = ["text", "report_id"] if has_report_links else ["text", "report_id", "patient_id"]
    # With a side table, a named column may be in either table.
    exact = options.patients is None
    if exact:
        required += [f for f, name in options.columns.items() if name and f in aliases]
    return _apply_column_overrides(aliases, list(dict.fromkeys(required)), options, exact)


def build_side_table_schema(options: SourceOptions) -> ColumnSchema:
    aliases = {field: defaults.split() for field, defaults in _DEFAULT_ALIASES.items()}
    aliases["file"] = _FILE_ALIASES.split()
    aliases["report_id"] = [
        s for s in aliases["report_id"] if s not in ("id", *_FILE_ALIASES.split())
    ]
    aliases["patient_id"].append("id")
    return _apply_column_overrides(aliases, ["patient_id"], options, exact=False)


def _apply_column_overrides(
    aliases: dict[str, list[str]], required: Sequence[str], options: SourceOptions, exact: bool
) -> ColumnSchema:
    for field, name in options.columns.items():
        if field in aliases:
            aliases[field] = [] if not name else [name] if exact else [name, *aliases[field]]
    return ColumnSchema(aliases, required)
