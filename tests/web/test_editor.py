"""The criteria editor and the search's settings, through the forms that the page renders."""

import io

import pytest

import mercury
from tests.web.clients import TOKEN, PageClient, make_report

CHIPS = ".chip > details > summary"
TIRDA = "temporal intermittent rhythmic delta activity"
LPDS = "lateralized periodic discharges"


def list_patient_ids(pages):
    return sorted(pages.get_texts("a.id"))


def list_checked_values(pages, name, omitted_value):
    values = [field["value"] for field in pages.html.select(f"[name={name}][checked]")]
    assert omitted_value in values
    return [value for value in values if value != omitted_value]


@pytest.mark.parametrize(
    "question",
    [
        "LPDs faster than 2 Hz without seizures lasting 10 to 30 seconds",
        "at least frequent spikes and moderate or severe slowing",
        "2HELPS2B of 2 or more, without highly malignant EEG",
        "seizures within 12 hours after LPDs in the same EEG",
        "spikes on the second EEG in children, from 2021 to 2022",
        "at least two of spikes, TIRDA and slowing",
        "recording longer than 24 hours with first seizure after 6 hours",
    ],
)
def test_applying_an_untouched_editor_changes_nothing(pages, question):
    results = pages.submit_question(question).path
    assert results.startswith("/searches/")
    for position in range(len(pages.get_texts(CHIPS))):
        assert pages.submit_form(f"change-{position}").get_texts("[role=alert]") == []
        assert pages.path == results


def test_measurements_and_scales_are_edited_in_fields(pages, index_directory):
    texts = ["Abundant left LPDs at 2.5 Hz.", "Rare left LPDs at 3 Hz.", "Left LPDs at 1 Hz."]
    mercury.build_index([make_report(f"ICU-{n}", t) for n, t in enumerate(texts)], index_directory)
    pages.submit_question("LPDs faster than 2.5 Hz")
    assert list_patient_ids(pages) == ["ICU-1"]
    pages.submit_form("change-0", {"range-0-frequency-low-bound": "at_least"})
    assert list_patient_ids(pages) == ["ICU-0", "ICU-1"]
    pages.submit_form("change-0", {"scale-0-prevalence-low": "frequent"})
    assert pages.get_texts(CHIPS) == [f"at least frequent {LPDS} >= 2.5 Hz"]
    assert list_patient_ids(pages) == ["ICU-0"]
    pages.submit_form("change-0", {"range-0-frequency-low": "", "scale-0-prevalence-low": ""})
    assert pages.get_texts(CHIPS) == [LPDS]


def test_a_definition_s_threshold_and_items_are_edited(pages):
    pages.submit_question("2HELPS2B of 2 or more").submit_form("change-0", {"least-0": "1"})
    assert pages.get_texts(CHIPS) == ["2HELPS2B of at least 1"]
    assert "MRN-6" in list_patient_ids(pages)
    changes = {"item-0-1-remove": "on", "item-0-new": "right TIRDA", "item-0-0": "left TIRDA"}
    pages.submit_form("change-0", changes | {"item-0-0-points": "9", "least-0": "9"})
    assert pages.get_texts(CHIPS) == ["2HELPS2B (edited) of at least 9"]
    assert list_patient_ids(pages) == ["MRN-1", "MRN-3", "MRN-6"]
    results = pages.path
    assert pages.submit_form("change-0").path == results


def test_editing_the_year_of_a_date_chip_keeps_the_range(pages):
    pages.submit_question("TIRDA").submit_form("dates", first="2021-01-01", last="2023-12-31")
    text = pages.html.select("[name=text]")[1]["value"]
    pages.submit_form("change-1", text=text.replace("2021", "2022"))
    assert pages.get_texts(CHIPS) == [TIRDA, "dated from 2022-01-01 up to 2023-12-31"]


def test_rewording_keeps_the_other_changes_made_with_it(pages):
    pages.submit_question("sharp waves")
    terms = list_checked_values(pages, "terms-0", "sharps")
    changes = {"terms-0": terms, "range-0-amplitude-low": "50", "occurrence": "first"}
    pages.submit_form("change-0", changes, text="left sharp waves")
    assert pages.get_texts(CHIPS) == [
        "left sharp wave with amplitude >= 50 uV (not counting sharps), in the first EEG"
    ]


def test_rewording_into_two_keeps_relations_and_omissions(pages, api):
    criteria = [
        {"any_of": [{"kind": "finding", "concept": "sharp wave", "omit_terms": ["sharps"]}]},
        {"any_of": [{"kind": "finding", "concept": "spike"}]},
        {"any_of": [{"kind": "finding", "concept": TIRDA}]},
    ]
    criteria[1]["relation"] = {"order": "after", "other": 2}
    saved = api.post("/cohorts", criteria={"criteria": criteria}, name="A").json
    pages.get(f"/searches/{saved['search']}").submit_form("change-0", text="women with left sharps")
    assert pages.get_texts(CHIPS) == [
        "female",
        "left sharp wave (not counting sharps)",
        f"spike, after {TIRDA}",
        TIRDA,
    ]


def test_a_reworded_exclusion_excludes_the_conjunction(pages, index_directory):
    children = [
        make_report("CHILD-1", "Left TIRDA.", age=9),
        make_report("CHILD-2", "Left TIRDA and frequent spikes.", age=9),
    ]
    mercury.build_index(children, index_directory)
    pages.submit_question().submit_form("change-1", text="spikes in children")
    assert {"CHILD-1", "CHILD-2", "MRN-6"} & set(list_patient_ids(pages)) == {"CHILD-1", "MRN-6"}


@pytest.mark.parametrize(
    ("form_id", "changes", "message"),
    [
        ("dates", {"first": "2024-01-01", "last": "2020-01-01"}, "swap them"),
        ("dates", {"first": "soon"}, "year-month-day"),
        ("add", {"text": "the"}, "names nothing"),
        ("change-1", {"action": "flip:7"}, "no such criterion"),
        ("change-1", {"at_least": "0"}, "whole number"),
        ("change-1", {"within_days": "7"}, "Choose the timing too"),
        ("change-1", {"range-0-frequency-low": "3", "range-0-frequency-high": "2"}, "swap them"),
        ("change-1", {"range-0-frequency-low": "nan"}, "as numbers"),
        ("change-1", {"text": "slowing", "terms-0": "spike"}, "does not name spike"),
        ("change-1", {"text": "spikes over 3 Hz", "range-0-frequency-low": "1"}, "conflicts"),
        ("why", {"patient_id": "nobody"}, "no patient with that id"),
        ("save", {"name": " "}, "a name"),
        ("population", {"patient_ids": ", ;"}, "no patient id"),
    ],
)
def test_a_refused_form_returns_to_its_page_with_its_input(pages, form_id, changes, message):
    results = pages.submit_question().path
    assert message in pages.submit_form(form_id, changes).get_texts("[role=alert]")[0]
    assert (pages.path, pages.response.request.method) == (results, "GET")
    assert all(pages.get_draft_fields()[name] == [value] for name, value in changes.items())
    assert pages.get(results).html.select("[data-draft]") == []


def test_a_new_question_keeps_the_settings_through_a_refusal(pages):
    pages.submit_question("TIRDA").submit_form("scope:patient")
    pages.submit_form("population", patient_ids="MRN-2\nMRN-4\nMRN-6")
    pages.submit_form("dates", first="2021-01-01")
    assert pages.submit_form("question", question="the").get_texts("[role=alert]")
    pages.submit_form("question", question="spikes")
    assert pages.get_texts(CHIPS) == ["spike", "dated from 2021-01-01"]
    assert pages.get_texts(".switch [aria-pressed=true]") == ["any of a patient's EEGs"]
    assert pages.get_texts("#population") == ["Starting from 3 listed patients"]


def test_dates_that_a_question_states_are_not_carried_over(pages):
    pages.submit_question("TIRDA in 2022").submit_form("question", question="TIRDA")
    assert pages.get_texts(CHIPS) == [TIRDA]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("MRN-1 MRN-2,MRN-3; MRN-4\tX", ["MRN-1", "MRN-2", "MRN-3", "MRN-4", "X"]),
        ("'MRN-1', \"MRN-2\"\r\n\r\nMRN-1", ["MRN-1", "MRN-2"]),
        ("WARD 7, WARD 8", ["WARD 7", "WARD 8"]),
        ("A, 1\nMRN-1,MRN-2", ["A, 1", "MRN-1", "MRN-2"]),
    ],
)
def test_pasted_ids_are_split_outside_indexed_ids(pages, index_directory, text, expected):
    mercury.build_index([make_report(key, "TIRDA.") for key in ("WARD 7", "A, 1")], index_directory)
    pages.submit_question().submit_form("population", patient_ids=text)
    assert pages.html.select_one("[name=patient_ids]").get_text().splitlines() == expected


def test_a_population_names_every_unknown_id_and_can_be_downloaded(pages):
    unknown_ids = [f"X-{n}" for n in range(30)]
    pages.submit_question().submit_form("population", patient_ids=" ".join(["MRN-1", *unknown_ids]))
    listed = pages.get_texts("#unknown-patients")[0].removeprefix("Not in the index: ")
    assert sorted(listed.split(", ")) == sorted(unknown_ids)
    exported = pages.client.post(f"{pages.path}/population", data={"csrf": pages.csrf}).data
    assert exported.decode("utf-8-sig").split()[1:3] == ["MRN-1,True", "X-0,False"]
    results = pages.path
    assert pages.submit_form("population", file=(io.BytesIO(exported), "a.csv")).path == results


def test_a_file_or_cohort_replaces_an_unchanged_list(pages, api):
    cohort_id = api.save().split("/")[-1]
    table = io.BytesIO(b"ward,patient_id\nA,MRN-2\nA,MRN-6\nB,MRN-99\n")
    pages.submit_question("spikes").submit_form("population", file=(table, "ids.csv"))
    assert list_patient_ids(pages) == ["MRN-6"] and "MRN-99" in pages.get_texts(".notice")[0]
    assert list_patient_ids(pages.submit_form("population", cohort=cohort_id)) == ["MRN-4"]
    pages.submit_form("population", file=(io.BytesIO(b"no"), "a.xlsx"))
    assert "The uploaded file" in pages.get_texts("[role=alert]")[0]
    assert list_patient_ids(pages.post(action="everyone")) == ["MRN-4", "MRN-6"]


def test_a_form_from_an_ended_session_is_restored_to_its_author_only(app, pages):
    results = pages.submit_question().path
    pages.client.delete_cookie("mercury-80")
    assert pages.submit_form("add", text="women").path == "/sign-in"
    sign_in_url = pages.response.request.full_path
    assert PageClient(app, "second").get(results).html.select("[data-draft]") == []
    pages.post(sign_in_url, name="First", token=TOKEN)
    assert pages.get_texts(CHIPS) == [TIRDA, "spike"]
    assert pages.get_draft_fields()["text"] == ["women"]
