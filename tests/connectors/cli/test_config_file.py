"""A --config file with a table for each stream."""

import pytest

from connectors.cli import build_app, main
from connectors.cli.config_file import read_streams

TWO = """
bootstrap-servers = "kafka:9092"
abstain-cost = 4
mute = ["hour"]

[streams.payments]
reference = "payments.demur"
input-topic = "payments"
output-topic = "payments.decisions"
group = "demur-payments"

[streams.loans]
reference = "loans.demur"
input-topic = "loans"
output-topic = "loans.decisions"
group = "demur-loans"
"""
ROUTING = 'accepted-topic = "ok"\nstart-from = "latest"\n'


@pytest.fixture
def config(tmp_path):
    return tmp_path / "demur.toml"


@pytest.fixture
def streams(config):
    def read(text, *flags, **saved):
        config.write_text(text, **saved)
        return read_streams(build_app, ["run", "--config", str(config), *flags])

    return read


@pytest.mark.parametrize("saved", [{}, {"encoding": "utf-8-sig", "newline": "\r\n"}])
def test_keys_at_the_top_are_defaults_that_a_table_replaces(streams, saved):
    payments, loans = streams(TWO + "abstain-cost = 2\nmute = []\nseed = 3", **saved).values()
    assert (payments.job.input_topic, loans.job.input_topic) == ("payments", "loans")
    assert payments.connection == loans.connection
    assert [
        (each.settings.abstain_cost, each.settings.mute, each.settings.seed) for each in (payments, loans)
    ] == [
        (4, ("hour",), 0),
        (2, (), 3),
    ]


def test_flags_and_variables_hold_for_every_stream(streams, monkeypatch):
    monkeypatch.setenv("DEMUR_SEED", "5")
    found = streams(TWO + "abstain-cost = 2\nseed = 3", "--abstain-cost", "7")
    assert [(each.settings.abstain_cost, each.settings.seed) for each in found.values()] == [(7, 5), (7, 5)]


def test_a_file_without_tables_is_one_stream(streams):
    single = TWO.partition("[streams.loans]")[0].replace("[streams.payments]", "")
    assert list(streams(single)) == ["demur-payments"]
    assert list(streams(single, "--stream", "fraud")) == ["fraud"]


def test_routing_takes_a_cost_that_equals_the_default_from_any_source(streams, monkeypatch):
    text = TWO.replace("abstain-cost = 4", "") + ROUTING
    assert streams(text + "abstain-cost = 10.0")["loans"].job.routes
    assert streams(text, "--abstain-cost", "10")["loans"].job.routes
    monkeypatch.setenv("DEMUR_ABSTAIN_COST", "10")
    assert streams(text)["loans"].job.routes


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (TWO + "tolerence = 0.1", "Stream loans: .*tolerence"),
        (TWO + "tolerance = 7", "Stream loans: .*tolerance"),
        (TWO.replace('group = "demur-payments"', ""), "Stream payments: .*--group"),
        (TWO.replace("abstain-cost = 4", "") + ROUTING, "Stream loans: .*give --abstain-cost"),
        (TWO + "metrics-port = 1", "metrics-port is for all streams"),
        (TWO + 'stream = "x"', "leave out the key stream"),
        ('stream = "x"' + TWO, "leave out --stream"),
        (TWO.replace("streams.loans", "streams.loans.v2"), r'needs quotes: \[streams."loans.v2"\]'),
        (TWO.replace("streams.loans", 'streams.".."'), "cannot be a stream's name"),
        (TWO.replace('"loans"', '"payments"').replace("demur-loans", "demur-payments"), "its own group"),
        ("[streams]", "a table of its own"),
        ('[[streams]]\nreference = "a"', "a table of its own"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(streams, config, text, complaint):
    with pytest.raises(ValueError, match=complaint):
        streams(text)
    assert main(["check", "--config", str(config)]) == 2
