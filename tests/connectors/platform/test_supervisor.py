"""`demur run --config` with several streams, on Apache Kafka."""

import itertools
import json
import sys

import pytest

from connectors.cli import main
from monitor import Reference
from tests.support.broker import free_ports
from tests.support.fleet import Fleet, request
from tests.support.harness import payments, records
from tests.support.programs import ROOT, eventually, running

CALM, DRIFTED = payments(10_000, seed=1), payments(10_000, seed=2, shift=2)


@pytest.fixture(scope="module")
def usual():
    return Reference.fit(payments(5000, seed=0))


@pytest.fixture(scope="module")
def new_normal():
    return Reference.fit(payments(5000, seed=3, shift=2))


@pytest.fixture
def fleet(apache_kafka, tmp_path):
    with Fleet(apache_kafka, tmp_path) as fleet:
        yield fleet


def wait_for(fleet, metric, stream, value):
    fleet.wait_until(lambda: fleet.metric(metric).get(stream) == value, f"{metric} of {stream} is {value}")


def decide_more(fleet, *names):
    before = fleet.metric("demur_decisions_total")
    fleet.wait_until(
        lambda: all(
            fleet.metric("demur_decisions_total").get(at, 0) > before.get(at, 0) + 100 for at in names
        ),
        f"{names} decide more",
    )


def finish(fleet, *names):
    """Each stream's count of repeated decisions, once none is missing."""
    fleet.wait_until(lambda: not any(fleet.audit(name)[1] for name in names), "every event is decided")
    fleet.stop()
    return [fleet.audit(name)[2] for name in names]


def test_nothing_is_lost_to_a_deleted_topic_a_new_reference_and_a_killed_broker(fleet, usual, new_normal):
    fleet.add(dict.fromkeys(("calm", "drifting", "exact", "doomed"), usual))
    fleet.tables["exact"] |= {"delivery": "exactly-once"}
    fleet.tables["calm"] |= {"client": "kafka-python"}
    fleet.start()
    sources = {name: itertools.cycle(CALM if name == "calm" else DRIFTED) for name in fleet.tables}
    others = ("calm", "drifting", "exact")
    with fleet.traffic(sources, 300):
        wait_for(fleet, "demur_drift_active", "drifting", 1)
        del sources["doomed"]
        decide_more(fleet, *others)
        fleet.delete_input("doomed")
        wait_for(fleet, "demur_stream_up", "doomed", 0)
        decide_more(fleet, *others)
        assert fleet.metric("demur_stream_up") == dict.fromkeys(others, 1) | {"doomed": 0}
        assert request(f"{fleet.url}/readyz")[0] == 200
        assert request(f"{fleet.url}/streams/doomed/readyz")[0] == 503

        for name in ("drifting", "exact"):
            fleet.save(name, new_normal)
        wait_for(fleet, "demur_drift_active", "drifting", 0)
        fleet.broker.kill()
        try:
            assert fleet.decide("drifting", DRIFTED[0])[1]["reference"] == new_normal.id
            assert request(f"{fleet.url}/warmz")[0] == 200
        finally:
            fleet.broker.start()
        decide_more(fleet, *others)
    assert finish(fleet, *others)[-1] == 0


@pytest.mark.parametrize("client", ["confluent", "kafka-python"])
def test_a_new_reference_takes_over_warm_with_no_gap_and_a_bad_one_does_not(fleet, usual, new_normal, client):
    fleet.defaults |= {"client": client, "id-field": "id", "alerts-topic": fleet.broker.topic()}
    fleet.add({"only": usual})
    fleet.start()
    in_force = []

    def ask():
        code, record = fleet.decide("only", DRIFTED[0])
        assert (code, request(f"{fleet.url}/readyz")[0]) == (200, 200)
        in_force.append(record)
        return record["reference"]

    numbered = (event | {"id": at} for at, event in enumerate(itertools.cycle(DRIFTED)))
    with fleet.traffic({"only": numbered}, 1000):
        wait_for(fleet, "demur_drift_active", "only", 1)
        (fleet.folder / "only.demur").write_bytes(b"\x89demur\r\nhalf a file")
        wait_for(fleet, "demur_stream_reload_successful", "only", 0)
        assert "truncated" in fleet.log
        fleet.save("only", Reference.fit([event | {"label": at % 2} for at, event in enumerate(CALM)]))
        fleet.wait_until(
            lambda: "label" in fleet.log, "a reference with a column that is not sent is refused"
        )
        assert ask() == usual.id

        fleet.save("only", new_normal)
        fleet.wait_until(lambda: ask() == new_normal.id, "the new normal is in force")
        wait_for(fleet, "demur_drift_active", "only", 0)
        wait_for(fleet, "demur_stream_reload_successful", "only", 1)
        fleet.save("only", usual)
        fleet.wait_until(lambda: ask() == usual.id, "the old one is back")
        # A cold monitor would have a threshold of 1.
        assert in_force[-1]["d"] > 1.5
        decide_more(fleet, "only")
    assert finish(fleet, "only") == [0]
    assert fleet.log.count("Assigned partitions") == 1
    references = [each["reference"] for each in fleet.decisions("only") if each["partition"] == 0]
    assert [key for key, _ in itertools.groupby(references)] == [usual.id, new_normal.id, usual.id]
    states = [alert["state"] for alert in records(fleet.broker, fleet.defaults["alerts-topic"])]
    assert [state for state in states if state != "changed"] == ["firing", "resolved", "firing"]


def test_streams_come_change_and_go_and_a_bad_file_changes_nothing(fleet, usual):
    fleet.add(dict.fromkeys(("staying", "leaving", "lacking"), usual))
    wanted = fleet.tables["lacking"]["output-topic"] = f"later-{fleet.tables['lacking']['group']}"
    token = fleet.folder / "token"
    token.write_text("quince\n")
    fleet.defaults["decide-token-file"] = str(token)
    fleet.start()
    assert fleet.metric("demur_stream_up") == {"staying": 1, "leaving": 1, "lacking": 0}
    sources = {"staying": itertools.cycle(CALM)}
    with fleet.traffic(sources, 300):
        fleet.create([wanted])
        fleet.config.write_text("[streams.staying")
        wait_for(fleet, "demur_config_reload_successful", None, 0)
        assert "not valid TOML" in fleet.log

        del fleet.tables["leaving"]
        fleet.add({"coming": usual})
        sources["coming"] = itertools.cycle(CALM)
        fleet.tables["staying"] |= {"abstain-cost": 3}
        fleet.write()
        wait_for(fleet, "demur_abstain_cost", "staying", 3)
        decide_more(fleet, "coming")
        assert fleet.metric("demur_config_reload_successful") == {None: 1}
        assert fleet.decide("leaving", {})[0] == 404

        fleet.tables["staying"] |= {"alerts-topic": "no-such-topic"}
        fleet.write()
        wait_for(fleet, "demur_stream_reload_successful", "staying", 0)
        decide_more(fleet, "staying")
        fleet.tables["staying"] |= {"alerts-topic": fleet.broker.topic()}
        fleet.write()
        wait_for(fleet, "demur_stream_reloads_total", "staying", 2)

        token.write_text("medlar")
        url, header = f"{fleet.url}/streams/staying/decide", {"Authorization": "Bearer medlar"}
        fleet.wait_until(lambda: request(url, {}, header)[0] == 200, "the new token is in force")
        wait_for(fleet, "demur_stream_up", "lacking", 1)
    assert finish(fleet, "staying", "coming") == [0, 0]


def test_fitting_on_the_topic_adopts_a_new_normal(fleet, usual):
    fleet.add({"only": usual})
    fleet.send("only", DRIFTED[:5000])
    fleet.flush()
    fleet.start()
    wait_for(fleet, "demur_drift_active", "only", 1)
    table = fleet.tables["only"]
    source = "--topic", table["input-topic"], "--bootstrap-servers", fleet.broker.address
    assert main(["fit", *source, "-o", table["reference"]]) == 0
    wait_for(fleet, "demur_stream_reloads_total", "only", 1)
    fleet.send("only", DRIFTED[5000:8000])
    wait_for(fleet, "demur_drift_active", "only", 0)
    assert sum(record["decision"] == "abstain" for record in fleet.decide("only", DRIFTED[9000:])[1]) < 10


def test_check_goes_through_every_stream(fleet, usual, capsys):
    fleet.add(dict.fromkeys(("unfitted", "misnamed", "sound"), usual))
    fleet.write()
    assert main(["check", "--config", str(fleet.config)]) == 0
    assert capsys.readouterr().out.endswith("3 of 3 streams passed.\n")
    (fleet.folder / "unfitted.demur").unlink()
    fleet.tables["misnamed"]["input-topic"] = "no-such-topic"
    fleet.write()
    assert main(["check", "--config", str(fleet.config)]) == 2
    assert capsys.readouterr().out.endswith("1 of 3 streams passed. Failed: unfitted, misnamed.\n")


def test_the_example_model_server_gets_the_topics_decision_or_falls_back(fleet, usual):
    fleet.defaults["id-field"] = "id"
    fleet.add({"only": usual})
    fleet.start()
    (port,) = free_ports(1)
    flags = {
        "demur": f"{fleet.url}/decide",
        "bootstrap-servers": fleet.broker.address,
        "port": port,
        "timeout": 30,
    }
    flags["topic"] = fleet.tables["only"]["input-topic"]
    with running(
        sys.executable, ROOT / "examples/model_server.py", *(f"--{k}={v}" for k, v in flags.items())
    ):

        def predict(event):
            return json.loads(request(f"http://127.0.0.1:{port}", event)[1])

        usual_event, huge = CALM[0] | {"id": "a"}, CALM[0] | {"id": "b", "amount": 1e9}
        assert eventually(lambda: predict(usual_event))["prediction"] is not None
        assert predict(huge) == {"prediction": None, "decision": "abstain", "reason": "outside_reference"}
        wait_for(fleet, "demur_decisions_total", "only", 2)
        asked = fleet.decide("only", [usual_event, huge])[1]
        fleet.stop()
        for record in fleet.decisions("only"):
            own = {key: value for key, value in record.items() if key not in ("topic", "partition", "offset")}
            assert own in asked
        assert predict(huge) == {"prediction": "fraud", "decision": "accept", "reason": "gate_unavailable"}
