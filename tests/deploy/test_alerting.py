"""The rules under promtool, and each Alertmanager receiver against a stand-in for its service."""

import json
import re
import subprocess

import pytest

from connectors.replay import paging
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


def test_the_estimate_of_pages_uses_the_thresholds_of_the_rules():
    for name in ("DemurDrift", "DemurHighAbstention", "DemurInvalidEvents"):
        assert ALERTS[name]["for"] == f"{paging.SUSTAINED_MINUTES}m"
        assert ALERTS[name]["keep_firing_for"] == f"{paging.QUIET_MINUTES}m"
    assert ALERTS["DemurHighAbstention"]["expr"].endswith(f"> {paging.HIGH_ABSTENTION}")
    assert ALERTS["DemurInvalidEvents"]["expr"].endswith(f"> {paging.HIGH_INVALID}")
    recorded = "".join(rule["expr"] for rule in RULES if "record" in rule)
    assert set(re.findall(r"\[(\d+)m\]", recorded)) == {str(paging.RATE_MINUTES)}
    assert re.findall(r">= (\d+)", recorded) == [str(paging.FEWEST_EVENTS)]


@pytest.mark.parametrize(
    ("receiver", "expected"),
    [
        ("pagerduty", ['"routing_key": "from-a-file"', '"severity": "critical"', "<!channel> (25%)"]),
        ("opsgenie", ["GenieKey from-a-file", '"priority": "P1"', "<!channel> (25%)"]),
        ("slack", ["&lt;!channel&gt; (25%)"]),
        ("webhook", ["Bearer from-a-file", "<!channel> (25%)"]),
    ],
)
def test_a_receiver_gets_one_incident_and_no_blips(tmp_path, receiver, expected):
    with webhook() as (hook, received), alertmanager(tmp_path, hook, receiver) as address:
        for name in ("DemurDriftSeen", "DemurCostlyDrift", "DemurDrift"):
            notes = {
                "summary": "payments is drifting",
                "description": f"from {name}",
                "features": "<!channel> (25%)",
                "runbook_url": "http://127.0.0.1/runbook",
            }
            subprocess.run(
                [program("amtool"), f"--alertmanager.url=http://{address}", "alert", "add", name]
                + [f"{label}={value}" for label, value in {"stream": "pay", **ALERTS[name]["labels"]}.items()]
                + [f"--annotation={note}={text}" for note, text in notes.items()],
                check=True,
            )
        eventually(lambda: re.search(r"from DemurDrift\b", str(received)))
    _, headers, body = received[-1]
    message = f"{headers}{json.dumps(body)}"
    for text in ("payments is drifting", "from DemurCostlyDrift", "http://127.0.0.1/runbook", *expected):
        assert text in message
    assert "DemurDriftSeen" not in str(received)
    assert receiver != "slack" or "<" not in json.dumps(body)
