"""The status page and the report, in Chromium."""

import itertools

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from connectors.demo.payments import INCIDENTS
from connectors.pipeline import Pipeline
from connectors.web.page import render
from connectors.web.server import serve
from monitor import Monitor, Reference
from tests.support.programs import program

PHONE = {"width": 360, "height": 740}
MARKUP = '"></title><script>document.title="ran"</script><img src=x>{{7*7}}' + "w" * 80
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    chromium = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def tab(browser):
    with browser.new_context(viewport=PHONE) as context:
        yield context.new_page()


def test_a_report_is_one_file_that_fits_a_phone_and_keeps_names_as_text(tab, tmp_path):
    random, minutes = (
        np.random.default_rng(0),
        itertools.count(np.datetime64("2026-01-01T00:00").astype(int) - 4000),
    )

    def table(count, values):
        times = np.array([next(minutes) for _ in range(count)], "datetime64[m]").astype(str)
        return {MARKUP: random.choice(values, count), "size": random.normal(size=count), "at": times}

    usual = ["<b>a</b>", "b"]
    pipeline = Pipeline(Monitor(Reference.fit(table(4000, usual), time="at")), MARKUP, live=False)
    for values in [usual] * 4 + [[*usual, "<img src=y>"]] * 4 + [usual] * 8:
        pipeline.decide(pipeline.monitor.encode(table(512, values)))
    report = tmp_path / "report.html"
    report.write_text(render(pipeline.publish()), encoding="utf-8")
    requests = []
    tab.on("request", lambda request: requests.append(request.url))
    tab.goto(report.as_uri())

    assert requests == [report.as_uri()]
    assert tab.locator("script, img").count() == 0
    assert tab.title() == f"demur: {MARKUP}"
    expect(tab.locator("h1")).to_contain_text("No drift at the end, but there was earlier")
    expect(tab.locator("article h3 span").first).to_have_text(MARKUP)
    expect(tab.locator("article").first).to_contain_text("<b>a</b>")
    expect(tab.locator("#alerts")).to_contain_text("<img src=y>")
    expect(tab.locator(".ticks span").first).to_contain_text("2026-01-01 00:00")
    assert tab.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    chart, band = (tab.locator(part).first.bounding_box() for part in ("svg", "svg rect"))
    assert (band["x"] - chart["x"]) / chart["width"] == pytest.approx(0.25, abs=0.02)


def test_the_status_page_follows_the_sidecar_and_says_when_it_is_gone(tab, pipeline, traffic):
    with serve(pipeline, port=0) as url:
        tab.goto(url)
        expect(tab.locator("h1")).to_have_text("No events yet.")
        pipeline.decide(traffic(2048, INCIDENTS[0]))
        expect(tab.locator("h1")).to_contain_text("Drifting in amount")
        expect(tab.locator("#stale")).to_be_hidden()
    expect(tab.locator("#stale")).to_be_visible()
