import re
import subprocess
import sys

import numpy as np

from tests.support.programs import get, running


def test_the_demo_lets_a_harmless_incident_through_and_stops_a_harmful_one():
    command = (sys.executable, "-m", "connectors.cli", "demo", "--rate=5000")
    with running(*command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as demo:
        address = next(line for line in demo.stdout if line.startswith("Metrics")).split()[1]
        assert "demur_decisions_total" in get(address)
        output = demo.stdout.read()
        assert (demo.wait(), demo.stderr.read()) == (0, "")
    assert "\x1b" not in output
    alerts = re.findall(r"^event +[\d,]+ +(firing|resolved) +(\w+)", output, re.MULTILINE)
    assert [state for state, _ in alerts] == ["firing", "resolved"] * 2
    assert [word for _, word in alerts[::2]] == ["country", "amount"]
    bills = re.findall(r"(\d+) of (\d+) payments .*€(\d+) against €(\d+)", output.replace(",", ""))
    normal, harmless, _, harmful, _, whole = np.array(bills, float)
    assert harmless[0] < 1.5 * normal[0] < 300, "15% of these payments come from the new country"
    assert harmful[0] > 0.25 * harmful[1]
    assert harmful[2] < 0.6 * harmful[3]
    assert whole[1] == 18_000
