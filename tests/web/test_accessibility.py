"""Every page passes axe-core, and fits a phone's width, in real Chromium."""

import pytest

import mercury
from tests.web.browser_actions import click_control, open_menu, submit_question
from tests.web.clients import ApiClient, make_report

axe = pytest.importorskip("axe_playwright_python.sync_playwright").Axe()
PHONE_WIDTH = 375


def test_every_page_is_accessible_and_fits_a_phone(sign_in, server, app, api, index_directory):
    page, problems = sign_in("first"), {}

    def check_page(name):
        violations = axe.run(page).response["violations"]
        problems[name] = [(v["id"], node["target"]) for v in violations for node in v["nodes"][:3]]
        page.set_viewport_size({"width": PHONE_WIDTH, "height": 700})
        if (width := page.evaluate("document.documentElement.scrollWidth")) > PHONE_WIDTH:
            problems[name].append(("overflow", width))
        page.set_viewport_size({"width": 1366, "height": 800})

    cohort = api.save()
    api.post(f"{cohort}/samples", of="members", size=2)
    api.decide(cohort, {"MRN-1": "include", "MRN-2": "include"}, note="clear")
    ApiClient(app, "second").decide(cohort, {"MRN-1": "exclude"})
    api.post(f"{cohort}/unblind")
    impression = "Left LPDs at 2.5 Hz and TIRDA. The previous EEG in 2019 showed right spikes."
    mercury.build_index([make_report("ICU-1", impression)], index_directory)

    submit_question(page, "2HELPS2B of 2 or more and LPDs faster than 2 Hz without seizures")
    page.locator(".group summary").first.click()
    check_page("results")
    for menu in ("2HELPS2B", "lateralized", "Starting from", "Export"):
        open_menu(page, menu)
        check_page(menu)
        page.keyboard.press("Escape")
    click_control(page, "ICU-1")
    check_page("patient")
    paths = [cohort, f"{cohort}/review/adjudication", f"{cohort}/changes", "/cohorts"]
    for path in (*paths, "/", "/archive", "/definitions", "/templates", "/sign-in"):
        page.goto(server.url + path)
        check_page(path)
    assert not any(problems.values()), str(problems)
