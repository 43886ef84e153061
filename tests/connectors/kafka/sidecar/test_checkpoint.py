"""What is announced after a restart, for each way in which a warm-up can differ from what was told."""

import numpy as np
import pytest

from connectors import reference_file
from connectors.kafka.sidecar.checkpoint import AlertCheckpoint
from monitor import Monitor
from monitor.alerts.rule import HYSTERESIS
from tests.support.harness import payments


@pytest.fixture
def tell(reference):
    """The states that one process announces, and its note. It decided `old` before, but learns it again."""

    def process(events, note="", *, history=slice(0), old=slice(0), new=slice(0)):
        monitor = Monitor(reference_file.load(reference))
        checkpoint = AlertCheckpoint(note, monitor.reference.id)
        times = np.arange(len(events)) / 10_000

        def learn(part):
            return monitor.observe(events[part], times[part]) if events[part] else ()

        monitor.observe(checkpoint.still_relevant(monitor.encode(events[history]).timed(times[history])))
        checkpoint.resume(monitor)
        told = checkpoint.news(learn(old)) + checkpoint.settle(monitor) + checkpoint.news(learn(new))
        return [str(alert.state) for alert in told], checkpoint.note

    return process


def test_a_drift_that_has_faded_is_still_one_alert(tell, reference):
    def keeps_an_alert_but_fires_none(events):
        alone = Monitor(reference_file.load(reference))
        return not alone.observe(events) and alone.status().magnitude > HYSTERESIS * alone.settings.tolerance

    candidates = (payments(9216, seed=2, shift=shift) for shift in np.arange(0.12, 0.07, -0.005))
    strong, faint = payments(1024, seed=1, shift=1), next(filter(keeps_an_alert_but_fires_none, candidates))
    before, note = tell(strong, new=slice(None))
    events = faint + faint[:1024] + strong + payments(3000, seed=3)
    after, _ = tell(events, note, history=slice(9216), new=slice(9216, None))
    assert (before, after) == (["firing"], ["resolved"])


@pytest.mark.parametrize(("history_end", "stop"), [(0, 1800), (0, 5000), (1500, 5000)])
def test_events_that_are_learned_again_repeat_no_record(tell, stop, history_end):
    events = 2 * (payments(1024, seed=1) + payments(1024, seed=2, shift=1) + payments(3072, seed=3))
    before, note = tell(events, new=slice(stop))
    after, _ = tell(
        events, note, history=slice(history_end), old=slice(history_end, stop), new=slice(stop, None)
    )
    assert before + after == ["firing", "resolved"] * 2


def test_a_drift_that_was_announced_as_over_does_not_fire_again(tell, reference):
    events = payments(2048, seed=1, shift=1) + payments(3000, seed=2)
    end = Monitor(reference_file.load(reference)).observe(events, np.arange(len(events)) / 10_000)[-1].index
    before, note = tell(events, new=slice(end + 1))
    assert before == ["firing", "resolved"]
    # Each start cuts the blocks elsewhere.
    for start in range(0, 1000, 111):
        assert tell(events, note, history=slice(start, end + 1), new=slice(end + 1, None))[0] == []


@pytest.mark.parametrize("note", ["", '{"demur":2,"on":true}'])
def test_a_drift_from_before_the_start_is_announced(tell, note):
    events = payments(1024, seed=1, shift=1) + payments(3000, seed=2)
    assert tell(events, note, history=slice(1024), new=slice(1024, None))[0] == ["firing", "resolved"]
