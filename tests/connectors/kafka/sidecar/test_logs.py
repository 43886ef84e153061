"""Inference logs and change events through `fit --topic`, `check` and `run`, on a broker."""

import json
from collections import defaultdict
from contextlib import closing

import numpy as np

from connectors import reference_file
from connectors.cli import main
from tests.support import logs
from tests.support.harness import Deployment, produce, read


def fit_topic(broker, messages, path):
    produce(broker, topic := broker.topic(), messages)
    assert main(["fit", "--topic", topic, "--bootstrap-servers", broker.address, "-o", str(path)]) == 0
    return reference_file.load(path)


def test_each_row_is_decided_and_a_message_is_accepted_only_if_all_are(broker, client, tmp_path):
    form, path = logs.UNNAMED["v2 flat"], tmp_path / "model.demur"
    fitted = fit_topic(broker, logs.messages(form, logs.applicants(1500, 0)), path)
    assert (fitted.rows, fitted.schema.features[1].name) == (1500, "input[1]")
    rows = logs.applicants(300, 1)
    rows[2][1], rows[5][1], rows[7][1], rows[8][1] = 4000, "old", 4000, "old"
    with closing(Deployment(broker, client, path, tmp_path)) as deployment:
        deployment.produce(messages := logs.messages(form, rows))
        assert main(deployment.arguments("check")) == 0
        routes = {f"{name}_topic": broker.topic() for name in ("accepted", "abstained", "invalid")}
        replica = deployment.start(**routes, start_from="earliest", abstain_cost=10).ready()
        deployment.wait_until_decided()
        replica.stop()
        verdicts = defaultdict(list)
        for decision in deployment.decisions():
            verdicts[decision["offset"]].append((decision.get("item"), decision["reason"]))
        accepted, abstained, invalid = (read(broker, topic) for topic in routes.values())
    assert [len(verdicts[at]) for at in range(150)] == [1, 3, 2] * 50
    assert (verdicts[0], verdicts[1]) == ([(None, None)], [(0, None), (1, "outside_reference"), (2, None)])
    wholly = [at for at, own in verdicts.items() if not any(reason for _, reason in own)]
    assert [json.loads(each.value()) for each in accepted] == [messages[at] for at in wholly]
    assert [json.loads(each.value()) for each in invalid] == [messages[2], messages[4]]
    assert len(accepted) + len(abstained) + len(invalid) == len(messages)
    assert json.loads(dict(abstained[0].headers())["demur-record"])["item"] == 1


def orders(count, seed, factor):
    cents = np.random.default_rng(seed).lognormal(8, 0.5, count) * factor
    rows = [{"amount": round(each), "day": 20_089 + seed} for each in cents]
    return [logs.change_event(*((row, "c") if at % 10 else (None, "d"))) for at, row in enumerate(rows)]


def test_a_change_of_unit_in_a_decimal_alerts_and_deletes_are_no_fault(broker, tmp_path):
    fitted = fit_topic(broker, orders(1000, 0, 1), path := tmp_path / "model.demur")
    assert (fitted.rows, [feature.name for feature in fitted.schema.features]) == (900, ["amount"])
    with closing(Deployment(broker, "confluent", path, tmp_path)) as deployment:
        deployment.produce(orders(300, 1, 1))
        assert main(deployment.arguments("check")) == 0
        deployment.produce(orders(300, 2, 100))
        replica = deployment.start().ready()
        deployment.wait_until_decided()
        replica.wait_until(lambda: replica.metric("demur_tombstones_total") == 60, "the deletes are counted")
        replica.wait_until(lambda: "firing" in deployment.alert_states(), "the alert fires")
        assert sum(each["decision"] == "accept" for each in deployment.decisions()[:300]) > 260
