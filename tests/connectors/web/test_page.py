"""The status page and the report, in Chromium."""

import itertools
import re
import time

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright
from prometheus_client import generate_latest

from connectors.demo.payments import INCIDENTS
from connectors.pipeline import Pipeline
from connectors.replay.paging import Paging
from connectors.replay.summary import Summary
from connectors.timeline import Span
from connectors.web.metrics import registry_of
from connectors.web.page import report_page, status_page
from connectors.web.page.charts import pooled_abstention
from connectors.web.server import serve
from monitor import Events, Monitor, Reference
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
    report.write_text(report_page(Summary(pipeline.publish(), Paging())), encoding="utf-8")
    requests = []
    tab.on("request", lambda request: requests.append(request.url))
    tab.goto(report.as_uri())

    assert requests == [report.as_uri()]
    assert tab.locator("script, img").count() == 0
    assert tab.title() == f"demur: {MARKUP}"
    expect(tab.locator("h1")).to_contain_text("No drift at the end, but there was earlier")
    expect(tab.locator("article h3 span").first).to_have_text(MARKUP)
    expect(tab.locator("article").first).to_contain_text("<b>a</b>")
    expect(tab.locator("#incidents")).to_contain_text("<img src=y>")
    expect(tab.locator(".ticks span").first).to_contain_text("2026-01-01 00:00")
    assert tab.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    chart, band = (tab.locator(part).first.bounding_box() for part in ("svg", "svg rect"))
    assert (band["x"] - chart["x"]) / chart["width"] == pytest.approx(0.25, abs=0.02)


def test_the_status_page_follows_the_sidecar_past_a_selection_and_says_when_it_is_gone(
    tab, pipeline, traffic
):
    pipeline.vitals.ready = True
    pipeline.vitals.heartbeat = pipeline.vitals.last_event = time.time() + 3600
    with serve(pipeline, port=0) as url:
        tab.goto(url)
        expect(tab.locator("h1")).to_have_text("No events yet.")
        pipeline.decide(traffic(20_000))
        pipeline.publish()
        tab.locator("summary", has_text="channel").click()
        tab.locator("summary span", has_text="device_score").select_text()
        refused = 1 - pipeline.decide(traffic(2048, INCIDENTS[0])).accepted[-1024:].mean()
        expect(tab.locator("h1")).to_contain_text("Drifting in amount")
        assert tab.evaluate("getSelection().toString()") == "device_score"
        assert tab.locator("details[open] summary span").all_inner_texts() == ["channel"]
        expect(tab.locator("#refused-now dd").first).to_have_text(f"{refused:.0%}")
        answers = tab.locator("#answers")
        expect(answers).to_contain_text(
            re.compile("What changed.*amount.*Since when.*Does it hurt", re.DOTALL)
        )
        tab.evaluate("scrollTo(0, 0)")
        assert sum(answers.bounding_box()[edge] for edge in ("y", "height")) <= PHONE["height"]
        assert tab.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
        expect(tab.locator("#stale")).to_be_hidden()
    expect(tab.locator("#stale")).to_be_visible()


@pytest.mark.parametrize(
    ("state", "vitals", "spoil"),
    [
        ("steady", {}, None),
        ("steady", {"last_event": -100, "usual_pause": 60}, None),
        ("idle", {"last_event": -100, "usual_pause": 1}, None),
        ("stalled", {"heartbeat": -20}, None),
        ("unreachable", {"trouble": "broker-7 is down", "ready": False}, None),
        ("failed", {"failure": "broker-7 has no such topic"}, None),
        ("starting", {"ready": False}, None),
        ("invalid", {}, lambda events: events.valid.fill(False)),
        ("refusing", {}, lambda events: events.numbers[0].fill(np.nan)),
    ],
)
def test_the_state_says_what_is_wrong_now(pipeline, traffic, state, vitals, spoil):
    latest = traffic(700)
    if spoil:
        spoil(latest)
    pipeline.decide(Events.join([traffic(3000), latest]))
    pipeline.publish()
    for name, value in ({"ready": True, "heartbeat": 0, "last_event": 0} | vitals).items():
        setattr(pipeline.vitals, name, value + time.time() if name in ("heartbeat", "last_event") else value)
    page = status_page(pipeline, show_values=False)
    assert f'<main class="{state}">' in page
    assert "broker-7" not in page
    assert ("Refused now" in page) is (state not in ("idle", "stalled", "unreachable", "failed"))


@pytest.mark.parametrize("live", [True, False])
def test_tombstones_are_neither_invalid_nor_refused(payments_reference, traffic, live):
    pipeline, events = Pipeline(Monitor(payments_reference), "compacted", live=live), traffic(1000)
    events.valid[200:] = False
    pipeline.decide(events, tombstones=np.arange(1000) >= 210)
    snapshot = pipeline.publish()
    pipeline.vitals.ready, pipeline.vitals.heartbeat = True, time.time() + 3600
    page = status_page(pipeline, show_values=False) if live else report_page(Summary(snapshot, Paging()))
    assert '<main class="steady">' in page
    assert re.findall(r"invalid event:&nbsp;(\d+)", page) == ["10", "10"]
    assert "not counting 790 tombstones" in page
    assert sum(span.abstained for span in snapshot.timeline) == snapshot.abstained - 790


def test_categories_reach_neither_labels_nor_the_page_unless_they_are_shown():
    random = np.random.default_rng(0)

    def table(count, users):
        teams = random.choice(["team-1@example.com", "team-2@example.com"], count)
        return {"user": random.choice(users, count), "team": teams, "size": random.normal(size=count)}

    users = ["ann@example.com", "bob@example.com"]
    pipeline = Pipeline(Monitor(Reference.fit(table(4000, users), segment="team")), "mail")
    for live in ([*users, "eve@example.com"], users, users, users[:1], users[:1]):
        pipeline.decide(pipeline.monitor.encode(table(1024, live)))
    assert {entry.is_open for entry in pipeline.publish().incidents} == {True, False}
    for shown in (False, True):
        metrics = generate_latest(registry_of(pipeline, show_values=shown)).decode()
        page = status_page(pipeline, show_values=shown)
        assert [name in metrics for name in ("ann@", "team-1@", "eve@")] == [shown, shown, False]
        assert [name in page for name in ("ann@", "team-1@", "eve@", "example.com")] == [shown] * 4


def test_a_report_charts_every_blamed_feature_and_keeps_every_incident():
    random = np.random.default_rng(0)
    reference = Reference.fit({f"x{at}": random.normal(size=3000) for at in range(12)})
    pipeline = Pipeline(Monitor(reference), "file", live=False)
    for fault in range(6):
        for broken in (10, 0, 0, 0, 0):
            live = {f"x{at}": random.normal(size=768) + 50 * (at < broken) for at in range(12)}
            pipeline.decide(pipeline.monitor.encode(live))
        assert not pipeline.history.open, fault
    page = report_page(Summary(pipeline.publish(), Paging(), rows=np.arange(6 * 5 * 768) + 500_000))
    assert page.count("Began about event") >= 60
    assert "row 500,000" in page
    assert set(re.findall(r"<h3><span>(x\d+)", page)) >= {f"x{at}" for at in range(10)}
    assert len(re.findall(r"<summary><span>x\d+", page)) == 12


def test_one_refusal_makes_no_spike():
    spans = [Span(at, at + 1, 1, int(at in (0, 150)), 0, False) for at in range(200)]
    assert max(pooled_abstention(spans)) == 0.01
