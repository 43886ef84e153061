import re
import subprocess
import sys

from connectors.demo.payments import INCIDENTS
from tests.support.programs import get, running


def test_the_demo_serves_metrics_names_each_incident_and_recovers():
    command = (sys.executable, "-m", "connectors.cli", "demo", "--rate=5000")
    with running(*command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as demo:
        address = next(line for line in demo.stdout if line.startswith("Metrics")).split()[1]
        assert "demur_decisions_total" in get(address)
        output = demo.stdout.read()
        assert (demo.wait(), demo.stderr.read()) == (0, "")
    assert "\x1b" not in output
    alerts = re.findall(r"^event +[\d,]+ +(firing|resolved) +(\w+)", output, re.MULTILINE)
    assert [state for state, _ in alerts] == ["firing", "resolved"] * len(INCIDENTS)
    assert [word for _, word in alerts[::2]] == [incident.feature for incident in INCIDENTS]
    assert "of 32,000 events" in output
