"""The overview, named definitions and template sentences."""

import pytest

import mercury
from mercury.web.services import index_settings
from tests.web.clients import QUESTION, ApiClient, make_report


def list_tiers(api, question, **options):
    patients = api.post("/search", question=question, limit=100, **options).json["patients"]
    return {patient["patient_id"]: patient["tier"] for patient in patients}


def test_each_bar_of_the_overview_opens_a_search_with_its_count(pages, api, index_directory):
    report = make_report("ICU-1", "This continuous EEG shows left LPDs.", "2019-02-03")
    mercury.build_index([report], index_directory)
    charts = api.get("/overview").json
    counts = {title: {b["label"]: b["patients"] for b in bars} for title, bars in charts.items()}
    assert counts["Years"] == {"2019": 1, "2020": 1, "2021": 1, "2022": 27, "2023": 1}
    assert counts["Study types"] == {"continuous EEG": 1}
    assert counts["Abnormal findings"]["spike"] == 2
    for button in pages.get("/archive").html.select(".overview button"):
        assert pages.submit_question(button["value"]).get_texts("#match b") == [button.b.text]


def test_a_search_saved_as_a_definition_is_usable_everywhere(pages, api, index_directory):
    cohort = api.save()
    pages.submit_question().submit_form("definition", name="Quiet TIRDA")
    assert "Saved by first" in pages.get_texts(".definition .hint")
    assert list_tiers(api, "quiet TIRDA") == list_tiers(api, QUESTION)
    assert pages.get(cohort).get_texts(".notice") == []  # no report has changed
    mercury.build_index(None, index_directory, rebuild=True)
    members = mercury.open_index(index_directory).search("men with quiet TIRDA").patient_ids
    assert sorted(members) == ["MRN-2", "MRN-4"]


def test_a_definition_keeps_patient_scope(api):
    response = api.post("/definitions", question=QUESTION, scope="patient", name="quiet TIRDA")
    assert response.status_code == 204, response.json
    assert list_tiers(api, "quiet TIRDA") == list_tiers(api, QUESTION, scope="patient")
    assert "MRN-4" not in list_tiers(api, "quiet TIRDA")


def test_a_site_s_table_of_definitions_keeps_the_saved_ones(api, index_directory, tmp_path):
    api.post("/definitions", question=QUESTION, name="quiet TIRDA")
    (tmp_path / "site.csv").write_text("name,question\nnoisy TIRDA,TIRDA and spikes\n")
    mercury.build_index(None, index_directory, definitions=tmp_path / "site.csv")
    assert {"quiet TIRDA", "noisy TIRDA"} <= {item["name"] for item in api.get("/definitions").json}


@pytest.mark.parametrize(
    ("name", "message"),
    [
        (" ", "a name"),
        ("left spikes", "already has a meaning"),
        ("2helps2b", "already a definition"),
    ],
)
def test_a_name_that_would_change_other_questions_is_refused(api, name, message):
    assert message in api.post("/definitions", question=QUESTION, name=name).json["error"]


def test_only_its_author_deletes_a_definition_that_no_other_uses(app, api):
    api.post("/definitions", question=QUESTION, name="quiet TIRDA")
    api.post("/definitions", question="quiet TIRDA in men", name="cohort B")
    assert ApiClient(app, "second").post("/definitions/delete", name="cohort B").status_code == 403
    assert "'cohort B' uses it" in api.post("/definitions/delete", name="quiet TIRDA").json["error"]
    for name in ("cohort B", "quiet TIRDA"):
        assert api.post("/definitions/delete", name=name).status_code == 204
    assert not any(item["is_own"] for item in api.get("/definitions").json)


def test_a_marked_sentence_gives_no_finding_until_it_is_unmarked(pages, api, index_directory):
    reports = [make_report(f"ICU-{n}", "Left LPDs. Triphasic waves are seen.") for n in range(3)]
    mercury.build_index(reports, index_directory)
    sentence_id = pages.get("/templates").html.find("label", string="Triphasic waves are seen.")[
        "for"
    ]
    pages.submit_form("templates", marked=sentence_id.removeprefix("sentence-"))
    assert pages.html.select_one(f"#{sentence_id}").has_attr("checked")
    assert list_tiers(api, "triphasic waves") == {}
    pages.submit_question("LPDs").follow_link("ICU-0")
    assert (
        "".join(span.text for span in pages.html.select(".text .template"))
        == "Triphasic waves are seen."
    )
    pages.get("/templates").submit_form("templates", marked=None)
    assert len(list_tiers(api, "triphasic waves")) == 3


def test_a_read_only_index_offers_no_change(pages, api, monkeypatch):
    monkeypatch.setattr(index_settings.os, "access", lambda *_: False)
    assert pages.submit_question().html.select("[value=definition]") == []
    assert pages.get("/templates").get_texts("main button") == []
    assert api.post("/definitions", question=QUESTION, name="quiet TIRDA").status_code == 403
