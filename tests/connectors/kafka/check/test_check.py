"""`demur check`, `demur fit --topic`, and settings that are refused."""

import time

import numpy as np
import pytest

from connectors import reference_file
from connectors.cli import main
from connectors.kafka.clients.credentials import properties
from connectors.kafka.clients.embedded import embedded_broker
from connectors.logs import redact
from tests.support.broker import Broker
from tests.support.harness import Deployment, payments, produce


def test_check_tells_how_long_the_window_and_horizon_last(deployment, capsys):
    deployment.produce(payments(9000, seed=1), start=time.time() - 2000, rate=5)
    assert main(deployment.arguments("check", delivery="exactly-once")) == 0
    assert (
        "5.00 events a second: the window lasts 3.41 min and the horizon 27.3 min" in capsys.readouterr().out
    )
    assert deployment.decisions() == []


def test_check_passes_on_the_embedded_broker(client, reference, tmp_path, capsys):
    with embedded_broker() as address:
        deployment = Deployment(Broker(address), client, reference, tmp_path)
        deployment.produce(payments(100, seed=1))
        assert main(deployment.arguments("check")) == 0
    assert "100 of 100 recent events match" in capsys.readouterr().out


def test_check_names_the_fix_for_each_mismatch(deployment, capsys):
    events = payments(60, seed=1)
    for wrong, fix in [
        ([b"\x00\x00\x00\x00\x01avro"] * 60, "Set --format"),
        ([{"after": event} for event in events], "demur fit --topic"),
        ([{"country": "PT", "amount": 1.0}] * 60, "--ignore score"),
        ([event | {"amount": "12 EUR"} for event in events], "wrong type or length in 'amount'"),
        ([b'{"country": 620, "amount": 1, "score": 0}'] * 60, "values of 'country' are not in the reference"),
    ]:
        topic = deployment.broker.topic()
        produce(deployment.broker, topic, wrong)
        assert main(deployment.arguments("check", input_topic=topic)) == 2
        assert fix in capsys.readouterr().out
    assert main(deployment.arguments("check", output_topic="absent")) == 2
    assert "Cannot use topic absent: the topic does not exist" in capsys.readouterr().out


def test_run_names_a_column_that_the_topic_never_carried_but_not_one_that_vanished(deployment):
    without = [{"country": event["country"], "amount": event["amount"]} for event in payments(12_000, seed=1)]
    never = deployment.broker.topic()
    produce(deployment.broker, never, without[:100])
    deployment.produce(payments(100, seed=2) + without, start=time.time() - 60)
    refused = deployment.start(input_topic=never, group=never)
    drifting = deployment.start(start_from="latest")
    assert refused.exit_status() == 2
    assert "--ignore score" in refused.log
    assert drifting.ready().metric("demur_drift_active") == 1
    assert deployment.decisions() == []


def test_fit_takes_a_time_range_of_a_topic(deployment, tmp_path, monkeypatch):
    start = int(time.time()) - 7200
    before, wanted, after = payments(1000, 1, shift=50), payments(3000, 2), payments(1000, 3, shift=50)
    deployment.produce(before + wanted + after, start=start, rate=1)
    deployment.produce([b"junk"], start=start + 2000)
    since, until = (time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(start + at)) for at in (1000, 4000))
    fit = ["fit", "--topic", deployment.input, "--bootstrap-servers", deployment.broker.address]
    fit += ["--client", deployment.options["client"], "-o", str(tmp_path / "fitted.demur")]

    assert main([*fit, "--since", since, "--until", until]) == 0
    fitted = reference_file.load(tmp_path / "fitted.demur")
    assert [feature.name for feature in fitted.schema.features] == ["country", "amount", "score"]
    np.testing.assert_allclose(fitted.sample.numbers[1], [event["score"] for event in wanted], atol=1e-6)
    np.testing.assert_array_equal(fitted.sample.times, start + np.arange(1000, 4000))

    monkeypatch.setattr("connectors.kafka.reading.sampling.MOST_ROWS", 2500)
    assert main([*fit, "--since", "1d"]) == 0
    assert reference_file.load(tmp_path / "fitted.demur").rows == pytest.approx(2500, abs=150)
    assert main([*fit, "--since", "1m"]) == 2


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("--alerts-topic in", "feed demur its own output"),
        ("--accepted-topic in --start-from latest --abstain-cost 10", "feed demur its own output"),
        ("--accepted-topic out --start-from latest --abstain-cost 10", "mix two kinds"),
        ("--accepted-topic ok --abstain-cost 10", "--start-from latest"),
        ("--accepted-topic ok --start-from latest --tolerance 0.1", "give --abstain-cost"),
        ("--shadow", "give that too"),
        ("--shadow --abstained-topic no --start-from latest --abstain-cost 10", "give that too"),
        ("--alerts-topic ^.*", "one topic's name"),
        ("--sasl-mechanism PLAIN", "go together"),
        ("--ssl-ca-file ca.pem", "TLS is off"),
        ("--format avro", "needs --registry-url"),
        ("--kafka-property enable.auto.commit=true", "sets enable.auto.commit itself"),
        ("--kafka-property nonsense=1", "no property nonsense"),
        ("--kafka-property nonsense=1 --client confluent", "nonsense"),
        ("--kafka-property session.timeout.ms=10s", "must be a whole number"),
        ("--kafka-property api_version=auto", "must be a version"),
        ("--kafka-property compression.type=zip", "codec: zip"),
        ("--kafka-property hunter2", "must be NAME=VALUE"),
    ],
)
def test_unsafe_or_senseless_settings_are_refused(broker, reference, capsys, flags, complaint):
    check = (
        f"check --bootstrap-servers {broker.address} --input-topic in --output-topic out --group g {flags}"
    )
    assert main([*check.split(), "--reference", str(reference)]) == 2
    said = "".join(capsys.readouterr())
    assert complaint in said
    assert "hunter2" not in said


def test_properties_take_secrets_from_the_environment_and_hide_them(monkeypatch):
    monkeypatch.setenv("CLIENT_KEY", "quince-$7")
    found = properties(("client.id=a$b=${CLIENT_KEY}", "ssl.keystore.password=medlar-9"), "--kafka-property")
    assert found == {"client.id": "a$b=quince-$7", "ssl.keystore.password": "medlar-9"}
    assert redact("failed with quince-$7 and medlar-9") == "failed with *** and ***"
