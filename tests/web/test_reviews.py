import hashlib
import re
from dataclasses import astuple
from fractions import Fraction
from math import comb

import pytest

import mercury
from mercury.web.storage.statistics import compute_cohens_kappa, estimate_total
from tests.web.clients import RECORDS, ApiClient, PageClient, make_report, read_zipped_tables


def list_queue(api, cohort, name):
    return api.get(f"{cohort}/queues/{name}").json["patients"]


def test_kappa_of_a_worked_table():
    pairs = [("y", "y")] * 20 + [("y", "n")] * 5 + [("n", "y")] * 10 + [("n", "n")] * 15
    assert compute_cohens_kappa(pairs) == pytest.approx((0.7 - 0.5) / (1 - 0.5))
    assert compute_cohens_kappa([("y", "y")] * 3) is None


@pytest.mark.parametrize(
    ("successes", "sample_size", "frame_size"),
    [(50, 50, 60), (45, 50, 100), (0, 4, 26), (3, 20, 500), (1, 1, 2), (45, 50, 50)],
)
def test_limits_equal_an_enumeration_of_hypergeometric_tails(successes, sample_size, frame_size):
    def compute_probability(total, outcomes):
        ways = sum(comb(total, k) * comb(frame_size - total, sample_size - k) for k in outcomes)
        return Fraction(ways, comb(frame_size, sample_size))

    tails = (range(successes + 1), range(successes, sample_size + 1))
    totals = [
        total
        for total in range(frame_size + 1)
        if all(compute_probability(total, tail) > Fraction(1, 40) for tail in tails)
    ]
    interval = estimate_total(successes, sample_size, frame_size)
    assert (interval.low, interval.high) == (totals[0], totals[-1])


def test_50_of_50_from_60_allows_59_of_60():
    assert astuple(estimate_total(50, 50, 60)) == (60, 58, 60)


def test_reviewers_are_blind_until_they_end_their_review(app, api, pages):
    cohort, second = api.save(), ApiClient(app, "second")
    second.decide(cohort, {"MRN-1": "exclude", "MRN-2": "include"}, note="a private remark")
    api.decide(cohort, {"MRN-1": "include", "MRN-2": "include"})
    seen = [api.get(path).text for path in (cohort, f"{cohort}/queues/cohort")]
    seen += [pages.get(f"{cohort}/review/cohort/{n}").response.text for n in range(1, 6)]
    assert "private remark" not in " ".join([*seen, pages.get(cohort).response.text])
    assert (
        api.get(cohort).json["findings"] is None and list_queue(api, cohort, "adjudication") == []
    )
    for form in ("xlsx", "qrels"):
        assert api.post(f"{cohort}/export", export={"format": form}).status_code == 403
    assert api.post(f"{cohort}/save-again", name="B").status_code == 403

    api.post(f"{cohort}/unblind")
    assert [item["final"]["decision"] for item in list_queue(api, cohort, "adjudication")] == [
        "disputed"
    ]
    api.decide(cohort, {"MRN-1": "exclude"}, note="artifact")
    findings = api.get(cohort).json["findings"]
    assert findings["decisions"] == {"include": 1, "exclude": 1, "unsure": 0, "disputed": 0}
    assert findings["agreement"] == [
        {"reviewers": ["first", "second"], "patients": 2, "agreed": 1, "kappa": 0}
    ]
    assert second.get(cohort).json["findings"] is None


def test_a_sample_follows_its_seed_and_only_grows(api):
    cohort = api.save()
    outside = {item["patient_id"] for item in RECORDS} - {"MRN-1", "MRN-2", "MRN-3", "MRN-4"}
    order = sorted(outside, key=lambda item: hashlib.sha256(f"7:{item}".encode()).digest())
    for size in (4, 10):
        assert (
            api.post(f"{cohort}/samples", of="non-members", size=size, seed=7).json["frame"] == 26
        )
        assert [item["patient_id"] for item in list_queue(api, cohort, "non-members")] == order[
            :size
        ]
    assert api.post(f"{cohort}/samples", of="non-members", size=12, seed=8).status_code == 400
    api.decide(cohort, dict.fromkeys(order[:10], "exclude"))
    api.decide(cohort, {order[0]: "include", order[1]: "unsure", order[2]: "unsure"})
    misses = api.get(cohort).json["findings"]["misses"]
    assert (misses["decided"], misses["patients"]["value"]) == (8, 26 / 8)


def test_non_members_come_from_the_starting_population(api):
    cohort = api.save(population=["MRN-1", "MRN-6", "not there"])
    api.post(f"{cohort}/samples", of="non-members", size=50)
    assert [item["patient_id"] for item in list_queue(api, cohort, "non-members")] == ["MRN-6"]


def test_reviews_survive_a_rebuild_that_drops_patients(api, pages, index_directory):
    cohort = api.save()
    first, second, third = (item["patient_id"] for item in list_queue(api, cohort, "cohort")[:3])
    api.decide(cohort, {first: "include", "MRN-4": "exclude"}, note="seen")
    remaining = [item for item in RECORDS if item["patient_id"] not in (first, second)]
    mercury.build_index(
        [*remaining, make_report("MRN-7", "Left TIRDA.")], index_directory, rebuild=True
    )

    changes = api.get(f"{cohort}/changes").json
    assert changes["entered"] == [{"patient_id": "MRN-7", "then": None, "now": "match"}]
    assert {change["patient_id"] for change in changes["left"]} == {first, second}
    assert pages.get(cohort).get_texts("#members .id + .badge") == ["no longer in the index"] * 2
    assert "no longer in the index" in pages.get(f"{cohort}/review/cohort/1").get_texts("h2")[0]
    resumed = pages.get(f"{cohort}/review/cohort").get_texts("h1")[0]
    assert resumed.startswith("MRN-3" if third == "MRN-4" else third)
    tables = read_zipped_tables(api.post(f"{cohort}/export", export={"format": "csv"}).data)
    removed = tables["patients.decisions.csv"][0]
    assert (removed["patient_id"], removed["in_index"], removed["final_decision"]) == (
        *(first, "False", "include"),
    )

    again = "/cohorts/" + api.post(f"{cohort}/save-again", name="B").json["id"]
    finals = {item["patient_id"]: item["final"] for item in list_queue(api, again, "cohort")}
    assert finals["MRN-4"]["reason"] == "seen" and finals["MRN-7"] is None


def test_reviews_survive_criteria_that_no_longer_run(api, pages, index_directory):
    mercury.build_index(
        [item | {"ward": "ICU"} for item in RECORDS[:2]], index_directory, rebuild=True, force=True
    )
    ward = {"criteria": [{"any_of": [{"kind": "field", "column": "ward", "equals": "ICU"}]}]}
    cohort = api.save(None, criteria=ward)
    mercury.build_index(RECORDS[:2], index_directory, rebuild=True, force=True)
    assert "no column 'ward'" in pages.get(cohort).get_texts(".notice")[0]
    assert "Left TIRDA" in pages.get(f"{cohort}/review/cohort").get_texts(".text")[1]
    api.decide(cohort, {"MRN-1": "include"})
    rows = read_zipped_tables(api.post(f"{cohort}/export", export={"format": "csv"}).data)[
        "decisions.csv"
    ]
    assert [row["final_decision"] for row in rows] == ["include", ""]


def test_only_the_owner_can_delete_a_cohort(app, api):
    cohort, second = api.save(), ApiClient(app, "second")
    assert second.client.delete(f"/api{cohort}", headers=second.headers).status_code == 403
    assert api.client.delete(f"/api{cohort}", headers=api.headers).status_code == 204
    assert api.get("/cohorts").json == [] and api.get(cohort).status_code == 404


def test_a_finished_review_of_every_member_gives_the_precision_without_a_sample(api):
    cohort = api.save()
    api.decide(cohort, dict.fromkeys(["MRN-1", "MRN-2", "MRN-3"], "include"))
    assert api.get(cohort).json["findings"]["precision"] is None
    api.decide(cohort, {"MRN-4": "exclude"})
    share = api.get(cohort).json["findings"]["precision"]["share"]
    assert share == {"value": 0.75, "low": 0.75, "high": 0.75}


def test_a_census_replaces_the_sample_s_precision(api, pages):
    cohort = api.save()
    api.post(f"{cohort}/samples", of="members", size=2)
    sampled_ids = [item["patient_id"] for item in list_queue(api, cohort, "members")]
    api.decide(cohort, {f"MRN-{n}": "include" for n in range(1, 5)})
    api.decide(cohort, {sampled_ids[0]: "exclude", "MRN-5": "exclude", "MRN-6": "include"})
    assert pages.get(cohort).get_texts(".findings > *")[:6] == [
        *("Members", "3 include, 1 exclude", "Non-members", "1 include, 1 exclude"),
        *("Precision", "75.0%3 of 4 included, with every one decided"),
    ]


def test_misses_are_at_least_those_confirmed_and_ignore_later_patients(api, index_directory):
    cohort = api.save()
    mercury.build_index([make_report(f"NEW-{n}", "Left TIRDA.") for n in range(9)], index_directory)
    assert api.post(f"{cohort}/samples", of="non-members", size=4).json["frame"] == 26
    sampled_ids = [item["patient_id"] for item in list_queue(api, cohort, "non-members")]
    other_ids = sorted({f"WELL-{n:02}" for n in range(24)} - set(sampled_ids))[:2]
    api.decide(cohort, dict.fromkeys(sampled_ids, "exclude"))
    api.decide(cohort, dict.fromkeys([*other_ids, "NEW-0"], "include"))
    misses = api.get(cohort).json["findings"]["misses"]
    assert misses["confirmed"] == misses["patients"]["low"] == misses["patients"]["value"] == 2
    assert api.post(f"{cohort}/samples", of="non-members", size=99).json["size"] == 26


def test_a_first_decision_after_unblinding_is_independent(app, api):
    cohort, second = api.save(), ApiClient(app, "second")
    second.decide(cohort, {"MRN-1": "include"})
    api.post(f"{cohort}/unblind")
    api.decide(cohort, {"MRN-2": "include"})
    second.decide(cohort, {"MRN-2": "exclude"})
    (disputed,) = list_queue(api, cohort, "adjudication")
    assert (disputed["patient_id"], disputed["adjudications"]) == ("MRN-2", [])
    assert api.get(cohort).json["findings"]["agreement"][0]["patients"] == 1


def test_a_decision_that_arrives_while_the_page_is_open_is_not_overruled(app, api, pages):
    cohort = api.save()
    api.post(f"{cohort}/unblind")
    patient_id = pages.get(f"{cohort}/review/cohort").get_texts("h1")[0].split()[0]
    ApiClient(app, "second").decide(cohort, {patient_id: "exclude"})
    pages.submit_form(pages.html.select_one(".decide [name=form_id]")["value"], decision="include")
    assert list_queue(api, cohort, "adjudication")[0]["final"]["decision"] == "disputed"


def test_adjudications_are_attributed_kept_and_reopened_by_a_later_disagreement(app, api):
    cohort, second, third = api.save(), ApiClient(app, "second"), ApiClient(app, "third")
    api.decide(cohort, {"MRN-1": "include"})
    second.decide(cohort, {"MRN-1": "exclude"})
    for reviewer in (api, second):
        reviewer.post(f"{cohort}/unblind")
    api.decide(cohort, {"MRN-1": "include"}, note="real")
    page = PageClient(app, "second").get(f"{cohort}/review/adjudication/1")
    assert page.get_texts(".decide [aria-pressed=true], textarea") == [""]
    second.decide(cohort, {"MRN-1": "exclude"}, note="artifact")
    opinions = page.get(page.path).get_texts(".opinions li")[2:]
    assert re.fullmatch(r"first include adjudication of \S+, overruled real", opinions[0])
    assert re.fullmatch(r"second exclude adjudication of \S+ artifact", opinions[1])
    tables = read_zipped_tables(api.post(f"{cohort}/export", export={"format": "csv"}).data)
    row = next(row for row in tables["patients.decisions.csv"] if row["patient_id"] == "MRN-1")
    assert (row["final_decision"], row["adjudication note: first"]) == ("exclude", "real")

    third.decide(cohort, {"MRN-1": "include"})
    queue = api.get(f"{cohort}/queues/adjudication").json
    assert (queue["done"], queue["patients"][0]["final"]["decision"]) == (0, "disputed")


def test_names_that_differ_in_case_are_one_reviewer(app):
    lower, upper = ApiClient(app, "alice"), ApiClient(app, "Alice")
    cohort = lower.save()
    lower.decide(cohort, {"MRN-1": "include"})
    upper.decide(cohort, {"MRN-1": "exclude", "MRN-2": "include"})
    result = upper.get(cohort).json
    assert list(result["reviewers"].values()) == [2] and result["findings"]["agreement"] == []
    assert upper.client.delete(f"/api{cohort}", headers=upper.headers).status_code == 204


def test_a_cohort_exports_as_saved_or_as_today(api, pages, index_directory):
    cohort = api.save()
    saved_ids = [item["patient_id"] for item in list_queue(api, cohort, "cohort")]
    remaining = [item for item in RECORDS if item["patient_id"] not in ("MRN-1", "MRN-2")]
    added = [make_report("MRN-1", "Normal EEG."), make_report("MRN-7", "Left TIRDA.")]
    mercury.build_index(remaining + added, index_directory, rebuild=True, force=True)

    def export_tables(**options):
        response = api.post(f"{cohort}/export", export={"format": "csv", **options})
        return list(read_zipped_tables(response.data).values())

    rows, _, about = export_tables()
    assert {int(row["rank"]): row["patient_id"] for row in rows} == dict(enumerate(saved_ids, 1))
    tiers = {row["patient_id"]: (row["tier"], row["tier_now"]) for row in rows}
    assert tiers["MRN-1"] == tiers["MRN-2"] == ("match", "")
    facts = {row["item"]: row["value"] for row in about}
    assert (facts["members"], facts["after criterion 2: patients"]) == ("as saved", "4")
    for table in ("evidence", "reports", "findings"):
        patient_ids = {row["patient_id"] for row in export_tables(table=table)[0]}
        assert "MRN-3" in patient_ids and "MRN-7" not in patient_ids
    assert "MRN" not in str(export_tables(study_ids=True))
    assert "4 patients (4 reports)" in api.post(f"{cohort}/export", export={"format": "svg"}).text
    today_ids = {row["patient_id"] for row in export_tables(members="today")[0]}
    assert today_ids == {"MRN-3", "MRN-4", "MRN-5", "MRN-7"}
    assert len(pages.get(cohort).html.select("[name=members]")) == 2


def test_run_again_names_the_report_behind_each_change(api, pages, index_directory):
    cohort = api.save(scope="patient")
    added = [
        make_report("WELL-00", "Left TIRDA.", "2024-02-01"),
        make_report("MRN-3", "Left temporal spikes.", "2024-03-01"),
    ]
    mercury.build_index(added, index_directory)
    assert pages.get(f"{cohort}/changes").get_texts("td:last-child") == [
        "WELL-00/2024-02-01 (2024-02-01)",
        "MRN-3/2024-03-01 (2024-03-01)",
    ]


def test_no_button_is_offered_that_can_only_fail(app, api, pages, index_directory):
    def list_buttons(path):
        return " ".join(pages.get(path).get_texts("main :is(button, .button)"))

    assert pages.get(api.save("burst suppression")).get_texts("#queue-members summary") == []
    assert pages.get(api.save("any report")).get_texts("#queue-non-members summary") == []
    cohort = api.save()
    assert "qrels" not in list_buttons(cohort)
    api.decide(cohort, {"MRN-1": "include"})
    assert "qrels" in list_buttons(cohort)
    mercury.build_index([make_report("MRN-7", "Left TIRDA.")], index_directory)
    assert "Save today's members" in list_buttons(f"{cohort}/changes")
    ApiClient(app, "second").decide(cohort, {"MRN-1": "include"})
    assert "Save today's members" not in list_buttons(f"{cohort}/changes")
    assert "Any date" not in list_buttons(pages.submit_question("EEGs in 2022").path)
