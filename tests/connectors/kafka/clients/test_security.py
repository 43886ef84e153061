"""Secured listeners and ACLs on Apache Kafka, through `demur check` and `demur run`."""

import base64
import json
import time
from importlib import import_module

import pytest
from kafka.net.transport import KafkaSSLTransport

from connectors.cli import main
from tests.support.broker import PASSWORD, USER
from tests.support.harness import payments


def documented_rights(deployment):
    group = deployment.options["group"]
    return {
        "input topic": ("READ", "TOPIC", deployment.input, "LITERAL"),
        "output topic": ("WRITE", "TOPIC", deployment.output, "LITERAL"),
        "alerts topic": ("WRITE", "TOPIC", deployment.alerts, "LITERAL"),
        "group": ("READ", "GROUP", group, "LITERAL"),
        "transactions": ("WRITE", "TRANSACTIONAL_ID", f"{group}-", "PREFIXED"),
    }


def over_sasl(kafka, mechanism):
    return {
        "bootstrap_servers": kafka.listeners["SASL"],
        "security_protocol": "SASL_SSL",
        "ssl_ca_file": kafka.folder / "ca.pem",
        "sasl_mechanism": mechanism,
        "sasl_username": USER,
    }


def unsigned_token():
    parts = {"alg": "none"}, {"sub": USER, "iat": int(time.time()), "exp": int(time.time()) + 3600}
    return "".join(
        base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") + "." for part in parts
    )


def test_each_kind_of_login_reads_the_topic(deployment, tmp_path, capsys):
    kafka = deployment.broker
    kafka.grant(*documented_rights(deployment).values())
    deployment.produce(payments(100, seed=1))
    (tmp_path / "password").write_text(PASSWORD + "\n")
    (tmp_path / "token").write_text(unsigned_token())
    tls = {"security_protocol": "SSL", "ssl_ca_file": kafka.folder / "ca.pem"}
    logins = [
        tls | {"bootstrap_servers": kafka.listeners["TLS"]},
        tls | {"bootstrap_servers": kafka.listeners["MUTUAL"], "ssl_cert_file": kafka.folder / "client.pem"},
        over_sasl(kafka, "OAUTHBEARER") | {"sasl_password_file": tmp_path / "token"},
        *(
            over_sasl(kafka, how) | {"sasl_password_file": tmp_path / "password"}
            for how in ("PLAIN", "SCRAM-SHA-256")
        ),
    ]
    for login in logins:
        status = main(deployment.arguments("check", **login))
        assert (status, "100 of 100 recent events match" in (said := capsys.readouterr().out)) == (0, True), (
            said
        )


def test_the_documented_rights_are_needed_and_enough_and_the_password_stays_hidden(
    deployment, monkeypatch, capsys
):
    kafka = deployment.broker
    deployment.options |= over_sasl(kafka, "SCRAM-SHA-512") | {"delivery": "exactly-once"}
    deployment.produce(payments(100, seed=1))

    monkeypatch.setenv("DEMUR_SASL_PASSWORD", "not-" + PASSWORD)
    assert main(deployment.arguments("check")) == 2
    said = "".join(capsys.readouterr())
    assert "the login was refused. Check --sasl-mechanism" in said
    assert PASSWORD not in said

    monkeypatch.setenv("DEMUR_SASL_PASSWORD", PASSWORD)
    rights = documented_rights(deployment)
    # Describe alone lets a client see a topic or group, and is easily mistaken for enough.
    kafka.grant(
        rights.pop("input topic"),
        *(("DESCRIBE", *rights[name][1:]) for name in ("output topic", "group")),
    )
    assert main(deployment.arguments("check")) == 2
    failures = [line for line in capsys.readouterr().out.splitlines() if line.startswith("FAILED")]
    assert {line[7:24].strip() for line in failures} == rights.keys()
    assert all("Grant" in line for line in failures), failures

    kafka.grant(*rights.values())
    assert main(deployment.arguments("check")) == 0, capsys.readouterr()
    # With latest, a new group also tries to read its output, which it may not here.
    replica = deployment.start(start_from="latest").ready()
    deployment.produce(payments(50, seed=2))
    replica.wait_until(lambda: len(deployment.decisions()) == 50, "the new events are decided")
    assert PASSWORD not in replica.get("/")[1] + replica.get("/metrics")[1] + replica.log
    replica.stop()


@pytest.fixture
def run_here(deployment, monkeypatch, capsys):
    """`demur run` in this process: its exit status and last line."""
    for process_wide in ("signal.signal", "gc.freeze", "gc.set_threshold"):
        monkeypatch.setattr(process_wide, lambda *_: None)
    return lambda **options: (
        main(deployment.arguments("run", give_up_after=1e-9, **options)),
        capsys.readouterr().err.splitlines()[-1],
    )


def test_a_refused_login_is_named_though_the_broker_has_already_hung_up(deployment, run_here, monkeypatch):
    # First, or undoing the patch below would undo the mend as well.
    import_module("connectors.kafka.clients.kafka_python")
    receive = KafkaSSLTransport._sock_recv
    # As on a busy machine, kafka-python wakes late and finds the refusal and the end of the stream together.
    monkeypatch.setattr(KafkaSSLTransport, "_sock_recv", lambda self: time.sleep(0.02) or receive(self))
    monkeypatch.setenv("DEMUR_SASL_PASSWORD", "not-" + PASSWORD)
    status, last_line = run_here(**over_sasl(deployment.broker, "SCRAM-SHA-512"))
    assert (status, "the login was refused" in last_line) == (2, True), last_line


def test_an_untrusted_broker_is_refused_and_the_sidecar_gives_up(deployment, run_here):
    status, last_line = run_here(
        bootstrap_servers=deployment.broker.listeners["TLS"], security_protocol="SSL"
    )
    assert status == 1
    assert "certificate verify failed" in last_line
    assert "--ssl-ca-file" in last_line


def test_a_password_file_that_is_no_text_is_named_and_not_quoted(deployment, run_here, tmp_path):
    (path := tmp_path / "password").write_bytes(b"s\xe9same")
    status, last_line = run_here(**over_sasl(deployment.broker, "PLAIN"), sasl_password_file=path)
    assert status == 2
    assert last_line.endswith(f" --sasl-password-file {path} is not UTF-8 text. Save it as UTF-8.")
