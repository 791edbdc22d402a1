import pytest

import mercury
from mercury import MercuryError
from mercury.query.definitions import load_definitions

REPORTS = {
    "lpds": "HISTORY: Epilepsy.\nIMPRESSION: Left LPDs+F at 2.5 Hz.",
    "birds": "IMPRESSION: Right frontal BIRDs.",
    "grda": "IMPRESSION: GRDA at 3 Hz.",
    "suppressed": "IMPRESSION: Burst suppression.",
    "discontinuous": "IMPRESSION: Discontinuous background.",
    "gpds": "IMPRESSION: GPDs at 1.5 Hz.",
}
RECORDS = [{"patient_id": name, "report_id": name, "text": text} for name, text in REPORTS.items()]
TABLE = "name,terms,question\nfocal pattern,FP,LPDs\nfocal pattern,,BIRDs\n"


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    index_directory = tmp_path_factory.mktemp("index")
    mercury.build_index(RECORDS, index_directory)
    return mercury.open_index(index_directory)


def find_matches(index, question):
    return {
        patient.patient_id for patient in index.search(question, None) if patient.tier == "match"
    }


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("2HELPS2B of 4", {"lpds"}),  # frequency, pattern, plus features and prior seizure
        ("2HELPS2B of 2", {"birds"}),
        ("2HELPS2B of 0", {"grda", "suppressed", "discontinuous", "gpds"}),
        ("rhythmic or periodic pattern", {"lpds", "grda", "gpds"}),
        ("highly malignant EEG", {"suppressed"}),
        ("malignant EEG", {"discontinuous"}),
        ("benign EEG", {"lpds", "birds", "grda", "gpds"}),
        ("ictal-interictal continuum", {"lpds", "gpds"}),
    ],
)
def test_builtin_definitions(index, question, expected):
    assert find_matches(index, question) == expected


def test_builtin_definitions_have_no_accidental_free_words(parse_question):
    for definition in load_definitions().by_name.values():
        for question, _ in definition.items:
            assert '"words"' not in parse_question(question).to_json() or '"' in question


def test_site_definitions_are_kept_in_the_index(tmp_path):
    (tmp_path / "definitions.csv").write_text(TABLE)
    mercury.build_index(RECORDS[:3], tmp_path / "index", definitions=tmp_path / "definitions.csv")
    saved = mercury.open_index(tmp_path / "index").parse("FP")
    mercury.build_index(RECORDS, tmp_path / "index")
    mercury.build_index(None, tmp_path / "index", rebuild=True)
    index = mercury.open_index(tmp_path / "index")
    assert find_matches(index, "focal patterns without epilepsy") == {"birds"}

    (tmp_path / "definitions.csv").write_text("name,question\nFP,GRDA\n")
    mercury.build_index(None, tmp_path / "index", definitions=tmp_path / "definitions.csv")
    index.refresh()
    assert find_matches(index, "FP") == {"grda"}
    assert find_matches(index, saved) == {"lpds", "birds"}


def test_a_site_definition_replaces_a_builtin_one(parse_question):
    rows = [{"name": "rhythmic or periodic pattern", "question": "LPDs"}]
    [criterion] = parse_question("RPP", load_definitions(rows)).criteria
    assert criterion.any_of[0].criteria == parse_question("LPDs").criteria


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("name,question\nalpha one,beta two\nbeta two,alpha one\n", "cycle"),
        ("name,question\nrisk,spikes without\n", "in the definition 'risk': 'without'"),
        ("name,points,question\nrisk,two,spikes\n", "points 'two'"),
        ("name,points,question\nrisk,2,spikes\nrisk,,LPDs\n", "all rows of 'risk'"),
        ("name,question\nrisk,\n", "question cell is empty"),
    ],
)
def test_an_invalid_table_stops_the_job(tmp_path, table, message):
    (tmp_path / "definitions.csv").write_text(table)
    with pytest.raises(MercuryError, match=message):
        mercury.build_index(RECORDS, tmp_path / "index", definitions=tmp_path / "definitions.csv")
    assert not (tmp_path / "index").exists()


def test_definitions_are_suggested(index):
    [suggestion] = index.suggest("cEEG with 2hel")
    assert (suggestion.term, suggestion.type, suggestion.replaces) == ("2HELPS2B", "definition", 4)
