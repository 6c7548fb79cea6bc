import re
import shutil

import pytest
from helpers import quiet_fit
from playwright.sync_api import expect, sync_playwright

import benchmirt

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="no Chromium on the PATH")
MARKUP = "</script><img src=x onerror=\"document.title='ran'\">"


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    frame = benchmirt.simulate(n_models=60, n_items=40, wrong_keys=0.03).to_frame()
    frame["text"] = "Question " + frame.benchmark + " " + frame["item"] + MARKUP
    frame["family"] = (frame.model.str[-2:].astype(int) // 2).astype(str) + MARKUP
    fit = quiet_fit(frame.replace({"privacy": MARKUP, "model-01": MARKUP, "safety": MARKUP}), dims=2)
    fit.report(path := tmp_path_factory.mktemp("page") / "report.html")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM) as browser:
        yield fit, path, browser


@pytest.fixture
def page(opened):
    _, path, browser = opened
    page, faults = browser.new_page(offline=True), []
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or faults.append(request.url))
    page.goto(path.as_uri())
    page.wait_for_selector("body[data-charts=drawn][data-explorer=ready]")
    yield page
    assert page.locator("img").count() == 0
    assert faults == []
    page.close()


def column(page, n):
    return page.locator(f"#item-table td:nth-child({n})").all_text_contents()


def test_the_explorer_filters_sorts_and_shows_an_item(opened, page):
    items = opened[0].items()
    page.select_option("#flag", "reversed")
    expect(page.locator("#item-count")).to_contain_text(f"of {items['flags'].str.contains('reversed').sum()} items")
    page.select_option("#flag", "")
    page.select_option("#benchmark", label="algebra")
    page.get_by_role("button", name="Difficulty").press("Enter")
    hardest = items.query("benchmark == 'algebra'").nlargest(15, "difficulty")
    assert column(page, 4) == [f"{value:.2f}" for value in hardest.difficulty.round(2)]
    page.fill("#search", "ALGEBRA q07")
    assert column(page, 1) == ["q07"]
    page.click("#item-table tbody tr")
    expect(page.locator("#item-text")).to_have_text("Question algebra q07" + MARKUP)
    expect(page.locator("#item-chart .mark-symbol path")).to_have_count(60)


def test_cards_leaderboards_and_the_map_respond(opened, page):
    page.locator(".card summary", has_text="algebra").press("Enter")
    expect(page.locator(".card[open] svg")).to_have_count(1)
    page.select_option("#board", "leaderboard_d2")
    best = opened[0].rank().query("dimension == 'd2'").model.iloc[0]
    expect(page.locator("#leaderboard .role-axis-label text", has_text="model").first).to_have_text(best)
    page.select_option("[data-chart=model_map] select[name=up]", "overall")
    expect(page.locator("[data-chart=model_map] svg")).to_contain_text("mean benchmark score")
    page.locator("[data-chart=loadings] .mark-text.role-mark text").first.hover()
    expect(page.locator("#vg-tooltip-element")).to_contain_text("loading")


def test_the_page_fits_a_phone(page):
    page.set_viewport_size({"width": 375, "height": 700})
    expect(page.locator("[data-chart=loadings] svg")).to_have_attribute("width", re.compile(r"^3[0-6]\d$"))
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
