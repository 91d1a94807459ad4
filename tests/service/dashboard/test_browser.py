"""The dashboard in real Chromium."""

import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.support.rows import FRAUD, ORDINARY, merchants
from tests.support.servers import eventually
from tests.support.service import PASSWORD, Service

MARKUP = "<img src=x onerror=alert(1)>"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser(program):
    path = program("chromium", "apt-get install chromium, or put a Chromium on the path")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def site(bundle, stores, tmp_path):
    with Service(tmp_path, bundle, audit_sample=50, **stores) as service:
        service.add_user("ana", "admin")
        yield service


@pytest.fixture
def page(browser, site):
    """Signed in. Any script error or breach of the content policy fails the test."""
    with browser.new_context(base_url=site.url) as context:
        opened, errors = context.new_page(), []
        opened.on("pageerror", errors.append)
        opened.on(
            "console",
            lambda m: m.type == "error" and "status of 4" not in m.text and errors.append(m.text),
        )
        opened.goto("/")
        opened.get_by_label("Name").fill("ana")
        opened.get_by_label("Password").fill(PASSWORD)
        opened.keyboard.press("Enter")
        expect(opened.get_by_text("No alerts yet")).to_be_visible()
        yield opened
    assert errors == []


def press(page, key):
    with page.expect_navigation():
        page.keyboard.press(key)


def test_triage_by_keyboard_from_a_new_alert_to_the_monitoring_page(site, page):
    site.score({**FRAUD, "mcc": MARKUP}, MARKUP)
    site.score({**ORDINARY, "refund_rate": 0.5}, "lesser")
    expect(page.locator("a.row")).to_have_text([MARKUP, "lesser"])
    page.keyboard.press("j")
    press(page, "Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    expect(page.get_by_text("Higher than all 3,000 reference rows")).to_be_visible()
    expect(page.get_by_role("region", name="Reasons")).to_contain_text("refund_rate")
    press(page, "c")
    page.keyboard.type(f"nfull of {MARKUP}")
    page.keyboard.press("Escape")
    press(page, "f")
    expect(page.get_by_role("heading", level=1)).to_have_text("lesser")
    press(page, "l")
    expect(page.get_by_text("The queue is clear")).to_be_visible()

    page.goto("/ui/alerts/1")
    expect(page.locator("blockquote")).to_have_text(f"full of {MARKUP}")
    assert page.locator("main img").count() == 0
    page.get_by_role("link", name="Monitoring").click()
    expect(page.locator(".tile", has_text="Precision")).to_contain_text(
        re.compile(r"50%\s*1 true, 1 false")
    )
    expect(page.locator(".tile", has_text="Recall")).to_contain_text("unknown")


def test_bulk_verdicts_search_and_a_stale_page(site, page):
    for name in ("apple", "apricot", "banana"):
        site.score(FRAUD, name)
    page.keyboard.type("/AP")
    press(page, "Enter")
    page.get_by_label("Select all").check()
    page.get_by_role("button", name="Legitimate").click()
    expect(page.get_by_text("No alert matches")).to_be_visible()
    assert site.metric("alerts", outcome="false_positive") == 2

    page.goto("/ui/alerts/3")
    site.http.post("/alerts/3/verdict", json={"verdict": "fraud"})
    press(page, "l")
    expect(page.get_by_role("alert")).to_contain_text("has been marked fraud by key:environment")
    assert site.alerts("banana")[0]["status"] == "fraud"


def test_an_admin_changes_the_threshold_for_the_running_service(site, page, model):
    row = next(r for r in merchants(50, 0).to_dicts() if 0.1 < model.score(r)["p_value"] < 0.4)
    assert not site.score(row)["flagged"]
    page.get_by_role("link", name="Threshold").click()
    page.get_by_label("Another rate").fill("45")
    press(page, "Enter")
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Apply 45%").click()
    expect(page.get_by_role("region", name="Changes")).to_contain_text(
        re.compile(r"ana\s*Threshold.*45%", re.S)
    )
    assert site.score(row)["flagged"]


def test_every_page_is_accessible_in_light_and_dark_and_fits_a_phone(site, page):
    items = [
        {"merchant_id": row["merchant_id"], "features": row}
        for row in merchants(700, 9, seed=4).to_dicts()
    ]
    site.http.post("/score/batch", json={"items": items})
    eventually(lambda: site.metric("score_psi") is not None)
    page.goto("/ui/audit")
    with page.expect_navigation():
        page.locator("a.row").first.click()
    audited = page.url
    press(page, "l")
    assert page.url not in (audited, site.url + "/ui/audit")
    routes = [
        "/",
        "/ui/alerts/1",
        "/ui/audit",
        audited,
        "/ui/monitoring",
        "/ui/models",
        "/ui/threshold",
        "/ui/alerts/0",
        "/login",
    ]
    for scheme, width in (("light", 1280), ("dark", 375)):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 800})
        for route in routes:
            page.goto(route)
            found = Axe().run(page)
            assert found.violations_count == 0, (route, scheme, found.generate_report())
            assert page.evaluate("document.documentElement.scrollWidth") <= width, route
