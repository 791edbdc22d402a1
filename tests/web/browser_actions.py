"""What a user does in a real browser."""

from tests.web.clients import QUESTION, TOKEN


def press_key(page, key):
    with page.expect_navigation():
        page.keyboard.press(key)


def click_control(page, text, within="main"):
    with page.expect_navigation():
        page.locator(within).locator("a, button").filter(has_text=text, visible=True).first.click()


def open_menu(page, text, within="main"):
    page.locator(within).locator("summary").filter(has_text=text).first.click()
    return page.locator("details[open] > .panel")


def submit_question(page, question=QUESTION):
    page.fill("#question", question)
    press_key(page, "Enter")


def list_patient_ids(page):
    return sorted(page.locator("a.id").all_inner_texts())


def download_export(page, button):
    with page.expect_download() as started:
        open_menu(page, "Export").get_by_role("button", name=button).click()
    return started.value.path().read_bytes()


def submit_sign_in(page, name):
    page.get_by_label("Your name").fill(name)
    page.fill("#token", TOKEN)
    press_key(page, "Enter")


def decide_by_key(page, key):
    page.wait_for_selector(".decide button:not([aria-disabled])")
    press_key(page, key)


def start_review(page):
    """Save the default question's cohort and open its first patient. Return the cohort's URL."""
    submit_question(page)
    open_menu(page, "Save and review")
    click_control(page, "Save cohort")
    cohort_url = page.url
    click_control(page, "Start", "#queue-cohort")
    return cohort_url
