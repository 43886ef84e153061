"""The rules under promtool, and each Alertmanager receiver against a stand-in for its service."""

import json
import re
import subprocess
from urllib.request import Request, urlopen

import pytest

from connectors.history import BROKEN
from connectors.pauses import SILENT_FACTOR
from connectors.replay import rules
from tests.support.programs import DEPLOY, ROOT, alertmanager, eventually, program, read_yaml, webhook

RULES = read_yaml(DEPLOY / "prometheus/rules.yml")["groups"][0]["rules"]
ALERTS = {rule["alert"]: rule for rule in RULES if "alert" in rule}


@pytest.mark.parametrize(
    "command",
    [
        "promtool check config prometheus/prometheus.yml",
        "promtool test rules prometheus/rules.test.yml",
        "amtool check-config alertmanager/alertmanager.yml",
    ],
)
def test_the_programs_accept_their_files(command):
    name, *arguments = command.split()
    subprocess.run([program(name), *arguments], cwd=DEPLOY, check=True)


@pytest.mark.parametrize("name", ALERTS)
def test_each_alert_has_a_case_and_a_runbook_entry(name):
    assert name in (DEPLOY / "prometheus/rules.test.yml").read_text()
    assert f"\n## {name}\n" in (ROOT / "docs/runbook.md").read_text()
    assert ALERTS[name]["annotations"]["runbook_url"].endswith(f"/runbook.md#{name.lower()}")


def test_a_replay_knows_every_rule_on_the_events_and_its_thresholds():
    on_events = {
        name: rule
        for name, rule in ALERTS.items()
        if rule["labels"]["severity"] != "info" and rule["labels"].get("concern") not in ("sidecar", "reload")
    }
    waits = {
        name: tuple(60 * int(rule.get(wait, "0m")[:-1]) for wait in ("for", "keep_firing_for"))
        for name, rule in on_events.items()
    }
    assert waits == rules.WAITS
    assert {name for name in waits if ALERTS[name]["labels"]["severity"] == "critical"} == rules.CRITICAL
    text = "".join(rule["expr"] for rule in RULES)
    for threshold in (
        *(
            f"{share} * stream:demur_current_decisions"
            for share in (*rules.ALLOWED.values(), rules.NEARLY_ALL)
        ),
        f"< {rules.SLOW_EVENTS}",
        f'kind=~"{"|".join(BROKEN)}"',
        f"({SILENT_FACTOR} * max by (stream) (demur_usual_pause_seconds), {rules.SHORTEST_SILENCE:g})",
    ):
        assert threshold in text


def raise_alerts(address, *alerts):
    notes = {"summary": "payments is drifting", "runbook_url": "http://127.0.0.1/runbook"}
    body = [
        {
            "labels": {"alertname": name, "stream": "pay", **ALERTS[name]["labels"], **labels},
            "annotations": notes | {"description": f"from {name}", "features": "<!channel> (25%)"},
        }
        for name, labels in alerts
    ]
    headers = {"Content-Type": "application/json"}
    urlopen(
        Request(f"http://{address}/api/v2/alerts", json.dumps(body).encode(), headers), timeout=10
    ).close()


def test_each_onset_is_one_pagerduty_incident_and_a_silence_acknowledges_one_feature(tmp_path):
    def incident(feature, onset, name="DemurDrift"):
        return name, {"feature": feature, "kind": "missing", "onset": onset}

    with webhook() as (hook, received), alertmanager(tmp_path, hook, "pagerduty") as address:
        raise_alerts(address, *(incident(f"x{at}", "100") for at in range(20)))
        eventually(lambda: received)
        silence = ["silence", "add", "feature=country", "--comment=known", "--author=test"]
        subprocess.run([program("amtool"), f"--alertmanager.url=http://{address}", *silence], check=True)
        raise_alerts(address, incident("country", "200"), incident("country", "200", "DemurCostlyDrift"))
        raise_alerts(address, incident("score", "300"))
        eventually(lambda: "drifting: score" in str(received))
    assert len(received) == len({body["dedup_key"] for *_, body in received}) == 2


@pytest.mark.parametrize(
    ("receiver", "expected"),
    [
        ("pagerduty", ['"routing_key": "from-a-file"', '"severity": "critical"', "<!channel> (25%)"]),
        ("slack", ["&lt;!channel&gt; (25%)"]),
        ("webhook", ["Bearer from-a-file", "<!channel> (25%)"]),
    ],
)
def test_a_receiver_gets_one_incident_and_no_blips(tmp_path, receiver, expected):
    with webhook() as (hook, received), alertmanager(tmp_path, hook, receiver) as address:
        labels = {"feature": "<!here>", "onset": "100"}
        raise_alerts(
            address, *((name, labels) for name in ("DemurDriftSeen", "DemurCostlyDrift", "DemurDrift"))
        )
        eventually(lambda: re.search(r"from DemurDrift\b", str(received)))
    _, headers, body = received[-1]
    message = f"{headers}{json.dumps(body)}"
    for text in ("payments is drifting", "from DemurCostlyDrift", "http://127.0.0.1/runbook", *expected):
        assert text in message
    assert "DemurDriftSeen" not in str(received)
    assert receiver != "slack" or "<" not in json.dumps(body)
