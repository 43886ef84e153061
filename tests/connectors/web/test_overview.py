"""The page, probes and metrics of several streams."""

import re
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright

from connectors.demo.payments import INCIDENTS
from connectors.pipeline import Pipeline
from connectors.web.server import serve
from connectors.web.views import PlatformView, StreamView
from monitor import Monitor
from tests.support.fleet import request
from tests.support.programs import ROOT, program

MARKUP = '"><img src=x onerror="document.title=1">{{7*7}}?#' + "w" * 60


@pytest.fixture
def streams(payments_reference, traffic):
    def stream(name, incident=None):
        pipeline = Pipeline(Monitor(payments_reference), name)
        pipeline.decide(traffic(2000, incident))
        pipeline.publish()
        pipeline.vitals.ready = True
        return StreamView(pipeline)

    return {
        "calm": stream("calm"),
        MARKUP: stream(MARKUP, INCIDENTS[0]),
        "unloaded": StreamView(None, failure="No file /models/b.demur"),
    }


def test_the_worst_stream_is_first_and_each_links_to_its_page(streams):
    chromium = program("chromium", "chromium-browser", "google-chrome")
    with serve(lambda: PlatformView(streams, True), port=0) as url, sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=chromium).new_page(
            viewport={"width": 360, "height": 740}
        )
        tab.goto(url)
        names = tab.locator(".stream h2 > :first-child")
        assert names.all_inner_texts() == ["unloaded", MARKUP, "calm"]
        assert tab.locator("img").count() == 0
        assert tab.evaluate("document.documentElement.scrollWidth") <= 360
        del streams["unloaded"]
        expect(names).to_have_count(2, timeout=30_000)
        names.first.click()
        expect(tab).to_have_title(re.compile(re.escape(MARKUP[:12])), timeout=30_000)
        assert request(tab.url + "metrics")[0] == request(f"{url}/streams/calm")[0] == 200


def test_errors_are_spelled_out_only_to_local_clients(streams):
    with serve(lambda: PlatformView(streams, True, "Bad key in /models/demur.toml"), port=0) as url:
        assert request(url)[1].count("/models/") == 2
        assert "/models/" not in request(url, headers={"X-Forwarded-For": "192.0.2.1"})[1]


def test_one_scrape_has_every_stream_and_the_manual_has_its_metrics(streams):
    with serve(lambda: PlatformView(streams, True), port=0) as url:
        text, own = request(f"{url}/metrics")[1], request(f"{url}/streams/calm/metrics")[1]
    subprocess.run([program("promtool"), "check", "metrics"], input=text, text=True, check=True)
    assert re.findall(r"^demur_stream_up{.*} (.*)", text, re.MULTILINE) == ["1.0", "1.0", "0.0"]
    added = set(re.findall(r"# TYPE (\w+)", text)) - set(re.findall(r"# TYPE (\w+)", own))
    manual = (ROOT / "docs/platform.md").read_text()
    assert set(re.findall(r"^\| `(demur_\w+)`", manual, re.MULTILINE)) == added


def test_a_start_waits_for_every_stream_but_a_failed_one(streams):
    assert PlatformView.have_started(streams.values())
    assert not PlatformView.have_started([*streams.values(), StreamView(None)])
    assert not PlatformView.have_started([streams["unloaded"]])
