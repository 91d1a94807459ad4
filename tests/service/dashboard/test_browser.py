"""The dashboard in real Chromium, on Postgres and Redis with two workers."""

import contextlib
import re
from functools import partial

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.service.dashboard.shops import TYPICAL, burst, burst_bundle, flag, send, steady
from tests.support.servers import Postgres, eventually
from tests.support.service import PASSWORD, Service

pytestmark = pytest.mark.slow

PATIENCE_MS = 90_000
MARKUP = "<img src=x onerror=alert(1)>"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
OUT_OF_SIGHT = """() => [...document.querySelectorAll("td, button, nav a")]
    .filter((part) => part.textContent.trim() && !part.closest("details:not([open]), :disabled"))
    .filter((part) => !part.checkVisibility() || part.getBoundingClientRect().right > innerWidth)
    .map((part) => part.textContent)"""


@pytest.fixture(scope="module")
def browser(program):
    path = program("chromium", "apt-get install chromium, or put a Chromium on the path")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture(scope="module")
def database(program):
    """This module's own, because one test stops it."""
    program("initdb", "apt-get install postgresql, or brew install postgresql")
    with Postgres("fsync=off") as server:
        yield server


@pytest.fixture(scope="module")
def site(fed_bundle, database, redis_server, tmp_path_factory):
    stores = {"database_url": database.new_database(), "redis_url": redis_server.url}
    folder = tmp_path_factory.mktemp("site")
    with Service(folder, fed_bundle, workers=2, audit_sample=50, **stores) as service:
        service.add_user("ana", "admin")
        service.add_user("bob")
        yield service


def sign_in(page, name):
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Enter")


@contextlib.contextmanager
def signed_in(browser, site, name):
    """Any script error or breach of the content policy fails the module."""
    with browser.new_context(base_url=site.url) as context:
        context.set_default_timeout(PATIENCE_MS)
        page, errors = context.new_page(), []
        page.on("pageerror", errors.append)
        page.on(
            "console",
            lambda m: m.type == "error" and "status of" not in m.text and errors.append(m.text),
        )
        page.goto("/")
        sign_in(page, name)
        yield page
    assert errors == []


@pytest.fixture(scope="module")
def ana(browser, site):
    with signed_in(browser, site, "ana") as page:
        yield page


@pytest.fixture(scope="module")
def bob(browser, site):
    with signed_in(browser, site, "bob") as page:
        yield page


def press(page, *keys):
    with page.expect_navigation():
        for key in keys:
            page.keyboard.press(key)


def click(page, name, role="button"):
    with page.expect_navigation():
        page.get_by_role(role, name=name).first.click()


def status(site, merchant_id):
    return site.alerts(merchant_id)[0]["status"]


def test_triage_by_keyboard_from_a_new_alert_to_the_monitoring_page(site, ana, shop):
    ana.goto("/")
    ana.keyboard.type(f"/{shop.upper()}")
    press(ana, "Enter")
    flag(site, shop + MARKUP, 90)
    flag(site, f"{shop}-lesser")
    expect(ana.locator("a.row")).to_have_text([shop + MARKUP, f"{shop}-lesser"])
    press(ana, "j", "Enter")
    expect(ana.get_by_role("heading", level=1)).to_have_text(shop + MARKUP)
    expect(ana.get_by_text("Higher than all 4,000 ordinary examples")).to_be_visible()
    expect(ana.get_by_role("region", name="Reasons")).to_contain_text("in the last hour")
    first = ana.url
    press(ana, "c")
    ana.keyboard.type(f"nfull of {MARKUP}")
    press(ana, "Escape", "f", "Enter")
    expect(ana.get_by_role("heading", level=1)).to_have_text(f"{shop}-lesser")
    press(ana, "u", "Enter")
    press(ana, "z", "Enter")
    assert status(site, f"{shop}-lesser") == "open"
    press(ana, "l", "Enter")
    expect(ana.get_by_text("No open alert matches")).to_be_visible()
    assert [status(site, shop + end) for end in (MARKUP, "-lesser")] == ["fraud", "legitimate"]

    ana.goto(first)
    expect(ana.locator("blockquote")).to_have_text(f"full of {MARKUP}")
    expect(ana.get_by_label("Note")).to_be_empty()
    assert ana.locator("main img").count() == 0
    click(ana, "Monitoring", "link")
    true, false = (
        eventually(partial(site.metric, "alerts", outcome=outcome))
        for outcome in ("true_positive", "false_positive")
    )
    expect(ana.locator(".tile", has_text="Precision")).to_contain_text(
        f"{true / (true + false):.0%}"
    )
    expect(ana.locator(".tile", has_text="Recall")).to_contain_text("unknown")
    click(ana, "Alerts", "link")
    expect(ana.get_by_role("searchbox")).to_have_value(shop.upper())


def test_typing_never_gives_a_verdict(site, ana, shop):
    ana.goto(f"/ui/alerts/{flag(site, shop)}")
    note = ana.get_by_label("Note")
    note.fill("owner rang")
    click(ana, "Save note")
    expect(note).to_be_focused()
    for words in ("also full refund\n", "full refund\n", "Unusual\n"):
        ana.keyboard.type(words)
        expect(note).to_have_value(words)
        note.fill("")
        ana.keyboard.press("Escape")
    ana.keyboard.type("l" * 10)
    expect(ana.get_by_text(f"Press Enter to mark {shop} legitimate")).to_be_visible()
    ana.keyboard.press("Escape")
    ana.keyboard.press("Enter")
    ana.reload()
    assert status(site, shop) == "open"


def test_a_note_outlives_a_refusal_and_a_skip(site, ana, bob, shop):
    address = f"/ui/alerts/{flag(site, shop, 60)}?search={shop}"
    flag(site, f"{shop}-next")
    ana.goto(address)
    ana.get_by_label("Note").fill("half a thought")
    press(ana, "Escape", "s")
    expect(ana.get_by_label("Note")).to_be_empty()
    for page in (ana, bob):
        page.goto(address)
    press(bob, "c")
    for button in ("Claim", "Legitimate"):
        ana.get_by_role("button", name=button).click()
        expect(ana.get_by_role("alert")).to_contain_text(re.compile("bob.*Nothing was saved"))
        expect(ana.locator("[aria-busy]")).to_have_count(0)
    click(ana, "Show the page as it is now", "link")
    expect(ana.get_by_text("Claimed by bob")).to_be_visible()
    expect(ana.get_by_label("Note")).to_have_value("half a thought")
    assert status(site, shop) == "open"


def test_a_note_outlives_an_ended_session_and_an_outage(site, database, bob, shop):
    bob.goto(f"/ui/alerts/{flag(site, shop)}")
    bob.get_by_role("button", name="Save note").click()
    expect(bob.get_by_role("alert")).to_have_text("Write the note first.")
    bob.get_by_label("Note").fill("hard-won")
    site.cli("users", "sign-out", "bob")
    bob.get_by_role("button", name="Save note").click()
    expect(bob.get_by_role("alert")).to_contain_text("Your session has ended. Nothing was saved")
    click(bob, "Sign in again", "link")
    sign_in(bob, "bob")
    with database.stopped():
        bob.get_by_role("button", name="Save note").click()
        expect(bob.get_by_role("alert")).to_contain_text("not saved, and what you typed is kept")
    click(bob, "Save note")
    expect(bob.locator("blockquote")).to_have_text("hard-won")


def test_select_all_says_what_it_leaves_out_and_a_bulk_verdict_asks(site, ana, shop):
    for number in range(3):
        flag(site, f"{shop}-{number}")
    ana.goto(f"/?search={shop}&limit=2")
    ana.get_by_label("Select all").check()
    expect(ana.get_by_text("2 selected on this page, of 3 that match")).to_be_visible()
    questions = []
    ana.once("dialog", lambda dialog: (questions.append(dialog.message), dialog.accept()))
    click(ana, "Legitimate")
    assert questions == ["Mark 2 alerts legitimate?"]
    expect(ana.get_by_role("status")).to_have_text("Marked 2 alerts legitimate.")
    expect(ana.locator("a.row")).to_have_count(1)


def test_an_admin_builds_a_rule_from_lists(site, ana, shop):
    ana.goto("/ui/rules/new")
    ana.get_by_label("Name").fill(shop)
    ana.get_by_label("When").select_option("volume_30d")
    ana.get_by_label("Value").fill("9e9")
    ana.reload()
    click(ana, "Add a condition")
    second = ana.get_by_role("group", name="Condition 2")
    second.get_by_role("combobox").first.select_option("dispute_rate_30d")
    second.get_by_label("Value").fill("1%")
    click(ana, "Preview")
    second.get_by_label("Value").fill("1.5%")
    expect(ana.get_by_role("button", name="Save the rule")).to_have_count(0)
    click(ana, "Preview")
    click(ana, "Save the rule")
    expect(ana.get_by_role("region", name="Rules")).to_contain_text(
        re.compile("sum of sales.* is above 9,000,000,000 and the disputes.* is above 1.5%")
    )


def test_an_admin_changes_the_threshold_for_the_running_service(site, ana):
    row = {**TYPICAL, "txn_count_1h": 23}
    assert not site.score(row)["flagged"]
    ana.goto("/ui/threshold")
    ana.get_by_label("Another rate").fill("1.5")
    press(ana, "Enter")
    ana.once("dialog", lambda dialog: dialog.accept())
    click(ana, "Apply 1.5%")
    eventually(lambda: site.score(row)["flagged"])
    ana.goto("/ui/changes?subject=threshold")
    expect(ana.get_by_role("region", name="Changes")).to_contain_text(
        re.compile(r"ana.*1\.5%", re.S)
    )


def test_every_page_is_accessible_in_light_and_dark_and_fits_a_phone(site, ana, shop, tmp_path):
    (shadow := burst_bundle(weight=0.09)).write(tmp_path / "shadow")
    site.cli("models", "add", tmp_path / "shadow")
    site.cli("models", "shadow", shadow.id)
    alert = f"/ui/alerts/{send(site, shop, steady, burst)['alert']}"
    site.http.post(f"/merchants/{shop}/hold", json={"note": "until we hear from them"})
    items = [{"merchant_id": f"{shop}-{i}", "features": TYPICAL} for i in range(80)]
    site.http.post("/score/batch", json={"items": items})
    eventually(lambda: "Audit the next" in site.http.get("/ui/audit").text)
    ana.goto(alert)
    press(ana, "c")
    names = ("merchants", "holds", "audit", "audit/next", "rules", "changes", "alerts/0")
    routes = [
        *(f"/?search={shop}", alert, "/login", "/ui/monitoring", "/ui/models", "/ui/threshold"),
        *(f"/ui/merchant?id={shop}", f"/ui/merchant/transactions?id={shop}&limit=5"),
        "/ui/rules/new?name=a&feature=volume_7d&op=>&value=1&step=preview",
        *(f"/ui/{name}" for name in names),
    ]
    for route in routes:
        ana.goto(route)
        for scheme, width in (("dark", 375), ("light", 1280)):
            ana.emulate_media(color_scheme=scheme)
            ana.set_viewport_size({"width": width, "height": 800})
            found = Axe().run(ana)
            assert found.violations_count == 0, (route, scheme, found.generate_report())
            assert ana.evaluate("document.documentElement.scrollWidth") <= width, route
            assert ana.evaluate(OUT_OF_SIGHT) == [], (route, width)
