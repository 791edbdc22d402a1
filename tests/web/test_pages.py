"""The results and patient pages; test_browser.py covers the main flows."""

import re

import mercury
from mercury.web.routes.searches import EXAMPLES
from mercury.web.services.highlighting import highlight_sections
from tests.web.clients import make_report

TIRDA = "temporal intermittent rhythmic delta activity"


def test_every_example_matches_the_sample(sample_index):
    assert [item for item in EXAMPLES if not sample_index.search(item).counts["match"]] == []


def test_highlighting_preserves_text(sample_index):
    for patient_id in sample_index.patient_ids()[::12]:
        for report in sample_index.reports(patient_id, sample_index.parse("slowing or spikes")):
            spans = [span for section in highlight_sections(report) for span in section.spans]
            shown = "".join(span.text for span in spans)
            assert "".join(shown.split()) == "".join(report["text"].split())


def test_pagination(pages):
    first = pages.submit_question("normal EEG").get_texts("a.id")
    second = pages.get(pages.html.select_one("[rel=next]")["href"]).get_texts("a.id")
    assert (len(first), first + second) == (20, [f"WELL-{n:02}" for n in range(24)])
    assert pages.get_texts(".pager span") == ["21 to 24 of 24"]
    results = pages.path
    assert pages.get(f"{results}?page=9").get_texts(".pager span") == [
        "The list ends before this page"
    ]
    assert pages.get(f"{results}?page=x").response.status_code == 400


def test_an_invalid_page_number_is_explained(pages):
    results = pages.submit_question().path
    assert pages.get(f"{results}?page=0").get_texts("[role=alert]") == [
        "Give 'page' as a whole number from 1 to 10,000,000."
    ]


def test_showing_near_misses_stays_on_the_page_if_there_are_none(pages):
    pages.submit_question("any report").follow_link("Show near misses")
    assert pages.get_texts(".pager span") == ["1 to 20 of 30"]
    assert "There are no near misses" in pages.get_texts(".caveats")[0]


def test_a_recent_search_is_listed_under_its_edited_criteria(pages):
    pages.submit_question().submit_form("flip:1")
    assert pages.html.select_one("[value=save] ~ label [name=name]")["value"] == f"{TIRDA}; spike"
    assert pages.get("/").get_texts("section.questions a") == [f"{TIRDA}; spike edited"]


def test_outcomes_show_values_beside_evidence_and_the_items_of_a_score(pages, index_directory):
    report = make_report("ICU-1", "Left LPDs at 2.5 Hz. No BIRDs.", history="Headache.")
    mercury.build_index([report], index_directory)
    pages.submit_question().submit_form("population", patient_ids="ICU-1")
    pages.submit_form("question", question="2HELPS2B of 2 or more")
    assert pages.get_texts("a.id") == ["ICU-1"]
    assert pages.get_texts(".outcomes td")[1].startswith("score 2 IMPRESSION: Left LPDs")
    items = pages.get_texts(".group tr")
    assert len(items) == 6 and "present +1 IMPRESSION: Left LPDs" in items[0]
    assert items[5].startswith("BIRDs stated absent, so not met No BIRDs.")
    pages.follow_link("ICU-1")
    assert pages.get_texts(".group .points") == ["+1", "+1"]
    assert all(pages.html.select_one(link["href"]) for link in pages.html.select("a.evidence"))
    pages.submit_question("TIRDA in at least 2 EEGs").submit_form("why", patient_id="MRN-4")
    assert pages.get_texts("#why .verdict, #why .value") == [
        "too few EEGs, so not met",
        "on 1 EEG, not 2",
    ]


def test_a_chart_tabulates_findings_and_marks_prior_text(pages, index_directory):
    impression = (
        "Left LPDs at 1.5 Hz. No seizures. The previous EEG in 2019 showed right temporal spikes."
    )
    mercury.build_index([make_report("ICU-1", impression)], index_directory)
    pages.submit_question("LPDs").follow_link("ICU-1")
    groups = {
        body.th.get_text(): " ".join(body.get_text().split())
        for body in pages.html.select(".report-findings tbody")
    }
    assert re.search(
        "lateralized periodic discharges left.* frequency 1.5 Hz", groups["This recording"]
    )
    assert "spike" not in groups["This recording"] and "spike right" in groups["Earlier studies"]
    assert "seizure" in groups["Stated absent"]
    prior_text = "".join(span.get_text() for span in pages.html.select(".text .prior"))
    assert prior_text == "The previous EEG in 2019 showed right temporal spikes."
    assert all(pages.html.select_one(a["href"]) for a in pages.html.select(".report-findings a"))


def test_a_long_chart_is_paged_and_opens_at_the_deciding_report(pages, index_directory):
    reports = [
        make_report("ICU-1", "Left LPDs." if year == 2015 else "Normal EEG.", f"{year}-01-01")
        for year in range(1980, 2025)
    ]
    mercury.build_index(reports, index_directory)
    pages.submit_question("LPDs").follow_link("ICU-1")
    assert pages.get_texts(".pager span")[0] == "EEGs 21 to 40 of 45"
    assert pages.get_texts(".report[open] summary b") == ["2015-01-01"]
    pages.follow_link("Last")
    assert pages.get_texts(".report summary b") == [f"{year}-01-01" for year in range(2020, 2025)]
    link = pages.html.select_one("a.evidence")["href"]
    assert pages.get(pages.path + link).html.select_one(f"#{link.split('#')[1]}").text == "LPDs"


def test_evidence_from_a_giant_sentence_is_a_window(pages, api, index_directory):
    report = make_report("ICU-1", "There are left LPDs " + "and delta waves " * 2000)
    mercury.build_index([report], index_directory)
    (evidence,) = api.post("/search", question="LPDs").json["patients"][0]["evidence"]
    assert "LPDs" in evidence["sentence"] and len(evidence["sentence"]) < 1500
    assert report["text"].startswith(evidence["sentence"], evidence["sentence_start"])
    (quote,) = pages.submit_question("LPDs").get_texts("q")
    assert "LPDs" in quote and len(quote) < 300


def test_a_patient_page_links_to_the_adjacent_results(pages):
    patient_ids = pages.submit_question().get_texts("a.id")
    visited_ids = pages.follow_link(patient_ids[0]).get_texts("h1")
    while pages.html.select_one("[data-key=j]"):
        visited_ids += pages.follow_link("Next").get_texts("h1")
    assert visited_ids == patient_ids
    assert pages.follow_link("Previous").get_texts("h1") == patient_ids[-2:-1]


def test_empty_cohort_names_the_criterion_that_emptied_it(pages):
    pages.submit_question("TIRDA and burst suppression")
    assert pages.get_texts(".empty b") == ["burst suppression"]
    assert pages.post(action="save", name="None").get_texts(".empty h2") == [
        "No one met these criteria"
    ]


def test_a_removed_patient_s_link_shows_nothing(pages, index_directory):
    link = pages.submit_question().html.find("a", string="MRN-2")["href"]
    mercury.remove(index_directory, patients="MRN-2")
    assert pages.get(link).response.status_code == 404
