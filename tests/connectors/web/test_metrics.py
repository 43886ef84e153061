import re
import subprocess
import time
from urllib.error import HTTPError

import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

from connectors import vitals
from connectors.demo.payments import INCIDENTS
from connectors.pipeline import Pipeline
from connectors.web.metrics import registry_of
from connectors.web.server import serve
from monitor import InputError, Monitor, Reference
from tests.support.programs import ROOT, get, program

MANUAL = (ROOT / "docs/metrics.md").read_text()


def families(pipeline):
    return [family for family in registry_of(pipeline).collect() if family.name.startswith("demur_")]


def answer_code(url):
    try:
        return get(url) and 200
    except HTTPError as error:
        with error:
            return error.code


def test_the_manual_lists_every_metric_and_no_other(pipeline):
    exported = {family.name + "_total" * (family.type == "counter") for family in families(pipeline)}
    assert set(re.findall(r"^\| `(demur_\w+)`", MANUAL, re.MULTILINE)) == exported


def test_a_scrape_shows_the_drift_and_no_value_from_an_event(pipeline, traffic):
    decisions = pipeline.decide(traffic(3000, INCIDENTS[1]))
    pipeline.publish()
    with serve(pipeline, port=0) as url:
        text = get(f"{url}/metrics")
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    values = {
        (name, labels.get("decision") or labels.get("feature")): value for name, labels, value, *_ in samples
    }
    assert values["demur_decisions_total", "accept"] == decisions.accepted.sum()
    assert values["demur_drift_active", None] == values["demur_feature_alerting", "country"] == 1
    assert values["demur_feature_unseen_ratio", "country"] == pytest.approx(0.15, abs=0.04)
    assert "XK" not in text
    subprocess.run([program("promtool"), "check", "metrics"], input=text, text=True, check=True)


def test_series_stay_within_the_manual_at_200_features():
    random = np.random.default_rng(0)
    reference = Reference.fit({f"x{number}": random.normal(size=2000) for number in range(200)})
    names = [s.name for family in families(Pipeline(Monitor(reference), "wide")) for s in family.samples]
    fixed, most = re.search(r"has (\d+) fixed series.*that is at most ([\d,]+)", MANUAL).groups()
    assert sum(not name.startswith("demur_feature_") for name in names) == int(fixed)
    assert len(names) <= int(most.replace(",", ""))


def test_latency_skips_records_without_a_timestamp(pipeline):
    pipeline.vitals.delivered(np.array([np.nan, -0.001, *(time.time() - np.array([-500, 100, 5000]))]))
    value = registry_of(pipeline).get_sample_value
    buckets = [
        value("demur_decision_latency_seconds_bucket", {"stream": "payments", "le": bound})
        for bound in ("0.005", "60.0", "600.0", "+Inf")
    ]
    assert buckets == [1, 1, 2, 3]
    assert 100 <= value("demur_event_age_seconds", {"stream": "payments"}) < 600


def test_probes_follow_the_loop(pipeline, monkeypatch):
    with serve(pipeline, port=0) as url:
        assert url.startswith("http://127.0.0.1:")

        def probes():
            return answer_code(f"{url}/healthz"), answer_code(f"{url}/readyz")

        assert probes() == (200, 503)
        pipeline.vitals.ready = True
        assert probes() == (200, 200)
        monkeypatch.setattr(vitals, "STUCK_AFTER", 0)
        assert probes() == (503, 503)
        assert answer_code(f"{url}/other") == 404


def test_a_taken_port_is_named(pipeline):
    with serve(pipeline, port=0) as url:
        port = int(url.rpartition(":")[2])
        with pytest.raises(InputError, match=f"{port}.*--metrics-port"), serve(pipeline, port=port):
            pass
