import json

import numpy as np

from connectors.codecs.records import alert_record, by_index, by_offset, decision_records
from monitor.drift import Alert, AlertState
from monitor.results import Decisions

DECISIONS = Decisions(
    first_index=10,
    accepted=np.array([True, True, False, False, True]),
    accept_probability=np.array([1, 1, 0.12, 0, 1]),
    density_ratio=np.array([1, 1, 17.5, np.inf, 1]),
    d=np.array([1, 1, 2.1, 2.1, 1]),
    reason_code=np.array([0, 0, 1, 3, 0]),
    cause_code=np.array([0, 0, 1, 0, 0]),
    causes=((), ('a"b\n',)),
    over_capacity=np.array([False, False, False, False, True]),
    alerts=(),
)


def test_decision_records():
    records = [json.loads(line) for line in decision_records(DECISIONS, "9f2c41d0", by_index(DECISIONS))]
    assert [record["index"] for record in records] == [10, 11, 12, 13, 14]
    assert records[2] == {
        "index": 12,
        "decision": "abstain",
        "accept_probability": 0.12,
        "density_ratio": 17.5,
        "d": 2.1,
        "reason": "over_represented",
        "features": ['a"b\n'],
        "reference": "9f2c41d0",
    }
    assert (records[1]["decision"], records[1]["reason"]) == ("accept", None)
    assert (records[3]["density_ratio"], records[3]["reason"]) == (None, "invalid_event")
    assert [record.get("over_capacity") for record in records] == [None] * 4 + [True]


def test_kafka_places_and_ids_stay_text():
    ids = ['","decision":"x', 7, None, "%b", "é"]
    places = by_offset("100%d", [3] * 5, range(5))
    records = [json.loads(line) for line in decision_records(DECISIONS, "r", places, ids)]
    assert [(r["topic"], r["partition"], r["offset"], r["id"]) for r in records] == [
        ("100%d", 3, offset, own) for offset, own in enumerate(ids)
    ]


def test_an_alert_record_survives_a_wild_time():
    alert = Alert(
        48, AlertState.FIRING, 0.21, ("amount",), 32, ("amount rose",), time=86400.5, began_time=1e30
    )
    assert json.loads(alert_record(alert, "r", {"replica": "a"})) == {
        "index": 48,
        "state": "firing",
        "magnitude": 0.21,
        "features": ["amount"],
        "changes": ["amount rose"],
        "began_index": 32,
        "time": "1970-01-02T00:00:00.500Z",
        "began_time": None,
        "reference": "r",
        "replica": "a",
    }
