"""The note beside the offsets: old ones open whole, and new ones stay within what a broker takes."""

import json
import uuid

import pytest

from connectors.history import Entry
from connectors.kafka.sidecar.checkpoint import AlertCheckpoint
from connectors.kafka.sidecar.note import read_note
from monitor.drift import ChangeKind, Incident

RELEASED = '{"demur":1,"on":true,"time":1700000060.5,"began_time":1700000000.25,"reference":"0a1b2c3d"}'


def test_a_released_note_keeps_its_alert_and_its_fields(pipeline):
    checkpoint = AlertCheckpoint(RELEASED, pipeline.monitor.reference.id)
    checkpoint.follow(pipeline, {0: 0})
    assert checkpoint.settle(pipeline.monitor) == []
    snapshot = pipeline.publish()
    assert (snapshot.status.alert.began_time, snapshot.all_alerts) == (1700000000.25, 1)
    assert json.loads(checkpoint.note).items() >= json.loads(RELEASED).items()


@pytest.mark.parametrize("partitions", [1, 500])
def test_a_long_history_keeps_its_latest_and_counts_the_rest(pipeline, partitions):
    entries = [
        Entry(
            Incident(
                uuid.UUID(int=at * 7**40).hex, ChangeKind.NEW_VALUE, 0.5, "new value eve", at, 0, 0, 0, at / 7
            ),
            at / 3,
        )
        for at in range(1000)
    ]
    pipeline.history.restore(entries, dropped=5)
    checkpoint = AlertCheckpoint(RELEASED, "0a1b2c3d")
    checkpoint.follow(pipeline, dict.fromkeys(range(partitions), 10**12))
    _, past = read_note(checkpoint.note)
    assert len(checkpoint.note) <= min(4096, 150_000 // partitions)
    assert len(past.entries) + past.dropped == 1005
    assert len(past.entries) >= (20 if partitions == 1 else 0)
    kept = [(entry.incident.feature, entry.incident.began_time) for entry in past.entries]
    assert kept == [
        (entry.incident.feature, entry.incident.began_time) for entry in entries[1000 - len(kept) :]
    ]
    assert not any(entry.incident.change for entry in past.entries)
