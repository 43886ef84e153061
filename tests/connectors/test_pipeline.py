import math
import time

import numpy as np

from connectors.demo.payments import INCIDENTS
from connectors.pipeline import Pipeline
from connectors.timeline import MAX_SPANS, Span, Timeline
from monitor import Events, Monitor

CENTS, NEW_COUNTRY, _ = INCIDENTS


def test_the_snapshot_agrees_with_the_decisions(payments_reference, traffic):
    pipeline = Pipeline(Monitor(payments_reference), "file", live=False)
    events = Events.join([traffic(2048), traffic(2048, CENTS), traffic(4096)])
    batches = [pipeline.decide(events[first : first + 128]) for first in range(0, len(events), 128)]
    snapshot = pipeline.publish()
    refused = sum(int((~batch.accepted).sum()) for batch in batches)
    assert (snapshot.decided, snapshot.abstained) == (8192, refused)
    assert sum(span.abstained for span in snapshot.timeline) == refused > 200
    assert snapshot.alerts == tuple(alert for batch in batches for alert in batch.alerts)
    alerting = [span for span in snapshot.timeline if span.alerting]
    assert 2048 <= alerting[0].start <= snapshot.alerts[0].index <= alerting[0].end
    assert not snapshot.status.drift_active
    assert snapshot.peaks[0].name == "amount"
    assert 0.2 < snapshot.peaks[0].magnitude < 0.45


def test_a_blip_inside_one_batch_leaves_its_mark(pipeline, traffic):
    pipeline.decide(Events.join([traffic(1024, NEW_COUNTRY), traffic(4096)]))
    snapshot = pipeline.snapshot
    assert (snapshot.status.drift_active, snapshot.alerts_fired) == (False, 1)
    assert snapshot.last_drift_time > 0


def test_warming_up_restores_the_alert_without_counting_it(pipeline, traffic):
    pipeline.warm_up(traffic(2048, CENTS))
    snapshot = pipeline.publish()
    assert (snapshot.status.drift_active, snapshot.alerts_fired, snapshot.decided) == (True, 0, 0)


def test_what_a_warm_up_finds_and_is_over_never_happened(pipeline, traffic):
    times = time.time() - 600 + np.arange(5120) / 100
    pipeline.warm_up(Events.join([traffic(1024, NEW_COUNTRY), traffic(4096)]), times)
    snapshot = pipeline.publish()
    assert pipeline.monitor.incidents.ended
    assert (snapshot.incidents, snapshot.alerts, snapshot.last_drift_time) == ((), (), 0)


def test_a_timeline_stays_bounded():
    whole, recent = Timeline(1, math.inf), Timeline(1, 4)
    for at in range(20_000):
        for timeline in (whole, recent):
            timeline.add(Span(at, at + 1, 10, 1, float(at == 777), at == 777))
    assert MAX_SPANS / 2 <= len(whole.spans) <= MAX_SPANS
    assert sum(span.events for span in whole.spans) == 200_000
    assert [span.magnitude for span in whole.spans if span.alerting] == [1]
    assert (recent.spans[0].start, recent.spans[-1].end) == (20_000 - 4 * MAX_SPANS, 20_000)
