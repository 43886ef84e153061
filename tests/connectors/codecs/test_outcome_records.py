import json

import numpy as np
import pytest

from connectors.codecs.outcome_records import OutcomeReader
from connectors.codecs.records import by_offset, decision_records
from monitor import Monitor
from tests.support.models import fitted, three_way


@pytest.fixture(scope="module")
def reference():
    return fitted(three_way(2000, 0), ignore="scores")


def taught(reference, change=lambda record: record):
    """A new monitor's outcomes, after decision records of another have come back with labels."""
    live = three_way(600, 1)
    decisions = Monitor(reference).decide(live)
    records = decision_records(decisions, reference.id, by_offset("in", [0] * 600, range(600)))
    returned = [
        change(json.loads(record)) | {"label": label}
        for record, label in zip(records, live["label"], strict=True)
    ]
    read, gate = (
        OutcomeReader(reference, "in", None).outcomes([json.dumps(r).encode() for r in returned]),
        Monitor(reference),
    )
    gate.outcomes.remember(*read.decisions)
    gate.outcomes.record(read.keys, read.costs, labels=read.labels)
    return gate, np.mean(live["label"] == live["prediction"])


def test_a_decision_record_with_a_label_added_needs_no_memory(reference):
    gate, accuracy = taught(reference)
    assert gate.status().model.realised.figures["accuracy"].value == pytest.approx(accuracy)
    assert gate.outcomes.corrections.shift.any()


@pytest.mark.parametrize(
    "change",
    [
        {"reference": "another"},
        {"basis": "none"},
        {"basis": [2, 0, 1, 1, 0, 0.9, None]},
        {"basis": [1, 10**6, 1, 1, 0, 0.9, None]},
        {"basis": [1, 0, 1e300, 1, 0, 0.9, None]},
        {"basis": [1, 0, 1, 1, 77, 0.9, None]},
    ],
)
def test_a_basis_that_is_foreign_or_damaged_teaches_nothing(reference, change):
    gate, _ = taught(reference, lambda record: record | change)
    assert not gate.outcomes.corrections.shift.any()
    assert gate.status().model.realised.figures == {}


def test_labels_for_the_decisions_of_another_reference_are_unmatched_and_not_invalid(reference):
    gate, _ = taught(reference, lambda record: record | {"reference": "another"})
    assert (gate.outcomes.status().unmatched, gate.outcomes.status().invalid) == (600, 0)
