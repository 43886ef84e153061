"""The library and the file commands beside their peers."""

from functools import partial

import numpy as np
from river.anomaly import HalfSpaceTrees
from river.drift import ADWIN

from benchmarks.environments import call
from benchmarks.figures import Figure, number
from benchmarks.scenarios import REFERENCE_ROWS
from benchmarks.speed import workloads
from benchmarks.speed.processes import run_demur
from benchmarks.timing import cpu_seconds, median_seconds
from connectors import reference_file
from monitor import Monitor, Reference

EVENTS = 200_000
BATCH = 2000
BUSY = 100_000
"""Events a second of event time."""


def ratio_row(path, peer, ours, theirs, target):
    """`ours` and `theirs` are rates from the same rounds."""
    ratios = np.divide(ours, theirs)
    return {
        "Path": path,
        "demur": np.median(ours),
        "Peer": peer,
        "Its rate": np.median(theirs),
        "Ratio": Figure(np.median(ratios), at_least=target),
        "Range": f"{number(ratios.min())} to {number(ratios.max())}",
    }


def decide_rate(reference, table, batch=BATCH, events_a_second=BUSY):
    """With no `events_a_second` there are no timestamps."""
    monitor, rows = Monitor(reference), len(next(iter(table.values())))
    times = np.arange(rows) / events_a_second if events_a_second else None
    parts = [slice(start, start + batch) for start in range(0, rows, batch)]
    batches = [({k: v[at] for k, v in table.items()}, None if times is None else times[at]) for at in parts]
    return rows / cpu_seconds(lambda: [monitor.decide(*each).accepted.any() for each in batches])


def adwin_rate(table):
    detectors = [ADWIN() for _ in table]
    events = np.column_stack(list(table.values()))[: EVENTS // 2].tolist()

    def work():
        alarms = 0
        for event in events:
            for detector, value in zip(detectors, event, strict=False):
                detector.update(value)
                alarms += detector.drift_detected

    return len(events) / cpu_seconds(work)


def _half_space_rate(events):
    forest = HalfSpaceTrees(limits=dict.fromkeys(events[0], (-4, 4)), seed=0)
    return 1 / median_seconds(lambda event: (forest.score_one(event), forest.learn_one(event)), events)


def library_rows(folder, rounds):
    rng = np.random.default_rng(0)
    table = workloads.numeric(rng, REFERENCE_ROWS)
    quiet, drifting = workloads.numeric(rng, EVENTS), workloads.drifting(rng, EVENTS)
    single = workloads.rows_of(workloads.numeric(rng, 5000))
    files = workloads.write(table, folder / "reference.csv"), workloads.write(quiet, folder / "events.csv")
    reference = Reference.fit(table)
    decide_rate(reference, table)

    def rates(*measures):
        return np.transpose([[measure() for measure in measures] for _ in range(rounds)])

    skewed = workloads.skewed(rng, EVENTS)
    for name, fitted, events, target in (
        ("no drift", reference, quiet, 3),
        ("skewed features", Reference.fit(workloads.skewed(rng, REFERENCE_ROWS)), skewed, 3),
        ("under drift", reference, drifting, 1),
    ):
        pair = rates(partial(decide_rate, fitted, events), partial(adwin_rate, events))
        yield ratio_row(f"`decide`, {name}", "river ADWIN on each feature", *pair, target)
    knowing, answered = (
        workloads.fitted(workloads.answered(rng, REFERENCE_ROWS)),
        workloads.answered(rng, EVENTS),
    )
    pair = rates(partial(decide_rate, knowing, answered), partial(decide_rate, reference, quiet))
    yield ratio_row("`decide` with the model's columns", "without them", *pair, 0.8)
    pair = rates(
        lambda: 1 / median_seconds(Monitor(reference).decide_one, single), lambda: _half_space_rate(single)
    )
    yield ratio_row("`decide_one`, median", "river HalfSpaceTrees", *pair, 0.5)
    untimed, replayed, theirs = rates(
        lambda: decide_rate(reference, quiet, events_a_second=None),
        lambda: EVENTS / run_demur("replay", *files, "-o", folder / "decisions.jsonl").cpu,
        lambda: call("alibi", "benchmarks.peers.alibi:classifier_rate"),
    )
    yield ratio_row("`decide` without timestamps", "alibi-detect ClassifierDrift", untimed, theirs, 40)
    yield ratio_row("`replay`, with start-up and fit", "alibi-detect ClassifierDrift", replayed, theirs, 40)
    tables = [workloads.write(each, folder / f"{at}.parquet") for at, each in enumerate((table, quiet))]
    reference_file.save(reference, folder / "model.demur")

    def replay_rate():
        start, whole = (run_demur("replay", folder / "model.demur", file).cpu for file in tables)
        return (EVENTS - REFERENCE_ROWS) / (whole - start)

    pair = rates(
        replay_rate, lambda: call("nannyml", "benchmarks.peers.nanny:univariate_rate", *map(str, tables))
    )
    yield ratio_row("`replay` of Parquet, less start-up", "NannyML's univariate drift", *pair, 1)
    fits = rates(lambda: REFERENCE_ROWS / cpu_seconds(lambda: Monitor(Reference.fit(table))))[0]
    calibration = REFERENCE_ROWS / call("alibi", "benchmarks.peers.alibi:calibration_seconds")
    yield ratio_row(
        "`Reference.fit` and `Monitor`", "alibi-detect online MMD, stopped after 60 s", fits, calibration, 50
    )
