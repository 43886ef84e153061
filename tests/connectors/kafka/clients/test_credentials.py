"""What is masked in logs, and AWS logins that contact nothing."""

import base64
import os
import socket
from collections import deque

import pytest

from connectors import logs
from connectors.kafka.clients import credentials
from connectors.kafka.clients.client import library_of
from connectors.kafka.clients.connection import Connection
from monitor import InputError


@pytest.mark.parametrize(
    ("name", "variable", "is_masked"),
    [
        ("linger.ms", "LINGER", False),
        ("client.rack", "ZONE", False),
        ("ssl.key.location", "KEY_FILE", False),
        ("sasl.oauthbearer.token.endpoint.url", "TOKEN_URL", False),
        ("bearer.auth.credentials.source", "SOURCE", False),
        ("sasl.oauthbearer.client.secret", "VALUE", True),
        ("sasl.oauthbearer.config", "VALUE", True),
        ("sasl_plain_password", "VALUE", True),
        ("ssl.key.pem", "VALUE", True),
        ("bearer.auth.token", "VALUE", True),
        ("basic.auth.user.info", "VALUE", True),
        ("proxy", "VALUE", True),
        ("sasl.username", "API_KEY", True),
    ],
)
def test_a_variable_is_masked_only_where_it_is_a_secret(monkeypatch, name, variable, is_masked):
    monkeypatch.setattr(logs, "_secrets", deque())
    monkeypatch.setenv(variable, "5")
    assert credentials.properties((f"{name}=1${{{variable}}}",), "--kafka-property") == {name: "15"}
    assert logs.redact("offset 456") == ("offset 4***6" if is_masked else "offset 456")


@pytest.fixture
def msk(monkeypatch, client):
    """A login on a machine with no AWS settings, where a connection to anywhere fails the test."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(name, os.devnull)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    monkeypatch.setattr(socket.socket, "connect", lambda _, address: pytest.fail(f"contacted {address}"))
    return Connection(
        bootstrap_servers="", client=client, security_protocol="SASL_SSL", sasl_mechanism="AWS_MSK_IAM"
    )


def test_msk_iam_signs_a_token_with_the_environment_s_keys(msk, monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "TESTKEY")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "test")
    signed = base64.urlsafe_b64decode(credentials.token(msk)[0] + "==").decode()
    assert "kafka-cluster%3AConnect" in signed
    assert "TESTKEY" in signed
    assert "eu-west-1" in signed


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({}, "found no AWS credentials"),
        ({"AWS_ACCESS_KEY_ID": "TESTKEY"}, "AWS_SECRET_ACCESS_KEY"),
        ({"AWS_PROFILE": "absent"}, r"profile \(absent\)"),
    ],
)
def test_msk_iam_without_credentials_names_the_cause(msk, monkeypatch, variables, cause):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match=cause):
        library_of(msk).Admin(msk)
