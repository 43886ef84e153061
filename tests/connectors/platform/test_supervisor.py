"""`demur run --config` with several streams, on Apache Kafka."""

import itertools
import json
import re
import sys

import pytest

from connectors.cli import main
from monitor import Reference
from tests.support.broker import free_ports
from tests.support.fleet import Fleet, request
from tests.support.harness import payments, produce, records
from tests.support.programs import ROOT, eventually, running

CALM, DRIFTED = payments(10_000, seed=1), payments(10_000, seed=2, shift=2)


@pytest.fixture(scope="module")
def usual():
    return Reference.fit(payments(5000, seed=0))


@pytest.fixture(scope="module")
def new_normal():
    return Reference.fit(payments(5000, seed=3, shift=2))


@pytest.fixture(scope="module")
def labelled():
    """It has a column that no topic carries."""
    return Reference.fit([event | {"label": at % 2} for at, event in enumerate(CALM[:2000])])


@pytest.fixture
def fleet(apache_kafka, tmp_path):
    with Fleet(apache_kafka, tmp_path) as fleet:
        yield fleet


def wait_for(fleet, metric, stream, value):
    fleet.wait_until(lambda: fleet.metric(metric).get(stream) == value, f"{metric} of {stream} is {value}")


def decide_more(fleet, *names):
    before = fleet.metric("demur_decisions_total")

    def have_moved():
        now = fleet.metric("demur_decisions_total")
        return all(now.get(at, 0) > before.get(at, 0) + 100 for at in names)

    fleet.wait_until(have_moved, f"{names} decide more")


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
        fleet.save("drifting", new_normal)
        wait_for(fleet, "demur_stream_up", "doomed", 0)
        decide_more(fleet, *others)
        assert fleet.metric("demur_stream_up") == dict.fromkeys(others, 1) | {"doomed": 0}
        assert request(f"{fleet.url}/readyz")[0] == 200
        assert request(f"{fleet.url}/streams/doomed/readyz")[0] == 503

        wait_for(fleet, "demur_drift_active", "drifting", 0)
        fleet.save("exact", new_normal)
        fleet.wait_until(lambda: "[exact] Warming up" in fleet.log, "a takeover is under way")
        fleet.broker.kill()
        try:
            assert fleet.decide("drifting", DRIFTED[0])[1]["reference"] == new_normal.id
            assert request(f"{fleet.url}/warmz")[0] == 200
        finally:
            fleet.broker.start()
        decide_more(fleet, *others)
    assert finish(fleet, *others)[-1] == 0
    troubles = re.findall(r"\[doomed\] (.*) Trying again", fleet.log)
    assert troubles
    assert all(one != other for one, other in itertools.pairwise(troubles)), "each is logged once"


def test_a_new_reference_takes_over_warm_with_no_gap_and_a_bad_one_does_not(
    fleet, usual, new_normal, labelled
):
    names = ("confluent", "kafka-python")
    fleet.defaults |= {"id-field": "id"}
    fleet.add(dict.fromkeys(names, usual))
    for name in names:
        fleet.tables[name] |= {"client": name, "alerts-topic": fleet.broker.topic()}
    fleet.start()
    first_answers = {}

    def all_have(metric, value):
        fleet.wait_until(lambda: fleet.metric(metric) == dict.fromkeys(names, value), f"{metric} is {value}")

    def all_log(words):
        fleet.wait_until(
            lambda: all(re.search(rf"\[{at}\] Not re.*{words}", fleet.log) for at in names), words
        )

    def save(reference):
        for name in names:
            fleet.save(name, reference)

    def ask():
        in_force = set()
        for name in names:
            code, record = fleet.decide(name, DRIFTED[0])
            assert (code, request(f"{fleet.url}/streams/{name}/readyz")[0]) == (200, 200)
            first_answers.setdefault((name, record["reference"]), record)
            in_force.add(record["reference"])
        return in_force

    def numbered():
        return (event | {"id": at} for at, event in enumerate(itertools.cycle(DRIFTED)))

    with fleet.traffic({name: numbered() for name in names}, 1000):
        all_have("demur_drift_active", 1)
        for name in names:
            (fleet.folder / f"{name}.demur").write_bytes(b"\x89demur\r\nhalf a file")
        all_have("demur_stream_reload_successful", 0)
        all_log("truncated")
        save(labelled)
        all_log("label")
        assert ask() == {usual.id}

        save(new_normal)
        fleet.wait_until(lambda: ask() == {new_normal.id}, "the new normal is in force")
        all_have("demur_drift_active", 0)
        all_have("demur_stream_reload_successful", 1)
        first_answers.clear()
        save(usual)
        fleet.wait_until(lambda: ask() == {usual.id}, "the old one is back")
        # A cold monitor would have a threshold of 1.
        assert all(first_answers[name, usual.id]["d"] > 1.5 for name in names)
        decide_more(fleet, *names)
    assert finish(fleet, *names) == [0, 0]
    assert fleet.log.count("Assigned partitions") == len(names)
    for name in names:
        references = [each["reference"] for each in fleet.decisions(name) if each["partition"] == 0]
        assert [key for key, _ in itertools.groupby(references)] == [usual.id, new_normal.id, usual.id]
        states = [alert["state"] for alert in records(fleet.broker, fleet.tables[name]["alerts-topic"])]
        assert [state for state in states if state != "changed"] == ["firing", "resolved", "firing"]


def test_streams_come_change_and_go_and_a_bad_file_changes_nothing(fleet, usual, labelled):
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
        # New wiring is no way round the check of the reference.
        fleet.save("labelled", labelled)
        fleet.tables["staying"] |= {"alerts-topic": fleet.broker.topic()}
        fleet.tables["staying"] |= {"reference": str(fleet.folder / "labelled.demur")}
        fleet.write()
        fleet.wait_until(lambda: re.search("Not reloaded.*label", fleet.log), "the pair is refused")
        assert fleet.metric("demur_stream_reloads_total")["staying"] == 1
        fleet.save("labelled", usual)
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


def test_outcomes_from_before_and_after_a_takeover_all_count(fleet):
    events = [
        event | {"id": at, "answer": int(event["score"] > 0), "truth": int(event["amount"] > 60)}
        for at, event in enumerate(CALM[:3000])
    ]
    old, new = (
        Reference.fit(part, prediction="answer", label="truth", ignore=["id"])
        for part in (events[:1000], events[1000:2000])
    )
    fleet.defaults |= {"id-field": "id", "outcomes-topic": (topic := fleet.broker.topic())}
    fleet.add({"only": old})
    fleet.start()

    def report(some, field):
        produce(fleet.broker, topic, [{"id": event["id"], field: event["truth"]} for event in some])

    def matched():
        text = request(f"{fleet.url}/metrics")[1]
        return sum(map(float, re.findall(r'outcomes_total.*"(?:counted|abstained)".* (.+)', text)))

    fleet.send("only", events[2000:2500])
    report(events[2000:2200], "cost")
    fleet.wait_until(lambda: matched() == 200, "the first outcomes count")
    fleet.save("only", new)
    wait_for(fleet, "demur_stream_reloads_total", "only", 1)
    fleet.send("only", events[2500:])
    report(events[2200:2500], "cost")
    # Only the reference that made a decision can price its label.
    report(events[2500:], "label")
    fleet.wait_until(lambda: matched() == 1000, "all count")
    record = fleet.decide("only", events[0])[1]
    assert (record["reference"], record["expected_cost"] > 0) == (new.id, True)
    assert finish(fleet, "only") == [0]
    assert fleet.log.count("Assigned partitions") == 1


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
