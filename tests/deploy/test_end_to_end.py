"""From Kafka to a notification and the dashboard, through the real programs and the Compose settings."""

import json
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from urllib.request import Request

import numpy as np

from connectors.demo.fraud_model import served
from connectors.demo.payments import INCIDENTS
from connectors.demo.producer import Act, Traffic
from connectors.pipeline import Pipeline
from connectors.web.server import DEFAULT_PORT, serve
from monitor import Monitor, Reference
from tests.support.containers import SERVICES, Host
from tests.support.programs import DEPLOY, alertmanager, eventually, get, prometheus, query, webhook

DASHBOARD = json.loads((DEPLOY / "grafana/dashboards/demur.json").read_text())
VARIABLES = {"$stream": "payments", "$feature": "amount", "$__rate_interval": "10s", "$__range": "1m"}
NEED_OPTIONS = {
    *("Muted", "Magnitude by segment", "Realised cost and its bound", "Outcomes"),
    *("Cost with the gate", "Cost without the gate", "Cost added by each feature"),
    *("Accuracy, or MAE", "Precision and recall", "ROC AUC, or RMSE"),
}
CENTS = next(incident for incident in INCIDENTS if incident.feature == "amount")


def panels_without_data(address, wanted):
    empty = set()
    for panel in DASHBOARD["panels"]:
        for target in panel.get("targets", ()) if wanted(panel["title"]) else ():
            expression = target["expr"]
            for variable, value in VARIABLES.items():
                expression = expression.replace(variable, value)
            found = query(address, expression, 60 if target["range"] else None)
            points = [point for series in found for point in series.get("values") or [series["value"]]]
            if all(value == "NaN" for _, value in points):
                empty.add(panel["title"])
    return empty


def test_a_drift_in_kafka_pages_fills_the_dashboard_and_resolves(broker, tmp_path):
    host = Host(broker, tmp_path)
    with host.service("reference") as fitting:
        assert fitting.wait() == 0
    with ExitStack() as stack:
        stack.enter_context(host.service("demur"))
        hook, received = stack.enter_context(webhook())
        manager = stack.enter_context(alertmanager(tmp_path, hook, "webhook"))
        server = stack.enter_context(prometheus(tmp_path, f"127.0.0.1:{host.port}", manager))
        traffic = stack.enter_context(closing(Traffic(broker.address, host.input_topic, 2000)))
        check = SERVICES["demur"]["healthcheck"]["test"][-1].replace(str(DEFAULT_PORT), str(host.port))
        eventually(lambda: subprocess.run([sys.executable, "-c", check], capture_output=True).returncode == 0)

        def produce_until(incident, look):
            return eventually(lambda: list(traffic.perform(Act(500, incident))) and look())

        def notified(name, status, **labels):
            alerts = (alert for _, _, body in received for alert in body["alerts"])
            wanted = (labels | {"alertname": name}).items()
            return [a for a in alerts if a["status"] == status and a["labels"].items() >= wanted]

        produce_until(None, lambda: traffic.sent >= 3000 and query(server, "demur_c2st_accuracy > 0"))
        assert not query(server, "ALERTS{concern='drift'}")

        page = produce_until(CENTS, lambda: notified("DemurCostlyDrift", "firing", feature="amount"))[0]
        assert page["labels"]["stream"] == "payments"
        assert abs(int(page["labels"]["onset"]) - time.time()) < 600
        assert page["annotations"]["features"].startswith("amount (")
        assert "## DemurCostlyDrift" in get(page["annotations"]["runbook_url"])
        produce_until(CENTS, lambda: notified("DemurDrift", "firing"))
        headers = {"Content-Type": "application/json"}
        asking = Request(f"http://127.0.0.1:{host.port}/decide", b'{"amount": 20}', headers)

        def filled():
            return get(asking) and not panels_without_data(server, lambda title: title not in NEED_OPTIONS)

        produce_until(CENTS, filled)
        for variable in DASHBOARD["templating"]["list"][1:]:
            selector, label = variable["query"].removeprefix("label_values(")[:-1].rsplit(", ", 1)
            choices = query(server, selector.replace("$stream", "payments"))
            assert VARIABLES[f"${label}"] in {series["metric"][label] for series in choices}

        produce_until(
            None, lambda: notified("DemurDrift", "resolved") and received[-1][2]["status"] == "resolved"
        )
        eventually(lambda: query(server, "ALERTS{alertname='DemurDriftSeen'}"))
        assert not notified("DemurDriftSeen", "firing")


def test_the_panels_that_need_options_have_data(tmp_path):
    random = np.random.default_rng(0)
    seen, later = served(random, 10_000)
    model = {"prediction": "blocked", "score": "fraud_score", "label": "fraud", "cost": "loss"}
    monitor = Monitor(Reference.fit(seen | later, segment="channel", **model), mute=("account_age_days",))
    pipeline = Pipeline(monitor, "payments")
    seen, later = served(random, 2048, CENTS)
    pipeline.outcomes, ids = monitor.outcomes, np.arange(2048)
    monitor.outcomes.expect(ids, pipeline.decide(monitor.encode(seen)))
    monitor.outcomes.record(ids, later["loss"], labels=later["fraud"])
    pipeline.publish()
    with (
        serve(pipeline, port=0) as url,
        webhook() as (hook, _),
        prometheus(tmp_path, url.removeprefix("http://"), hook.removeprefix("http://")) as server,
    ):
        eventually(lambda: not panels_without_data(server, NEED_OPTIONS.__contains__))
    assert {panel["title"] for panel in DASHBOARD["panels"]} >= NEED_OPTIONS
