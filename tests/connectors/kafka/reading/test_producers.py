"""A seeded simulation of producers that batch a topic keyed by a feature, and of a reader that merges it."""

from dataclasses import dataclass

import numpy as np
import pytest

from connectors import reference_file
from connectors.kafka.clients.batch import Batch
from connectors.kafka.reading.merge import Merger
from monitor import Monitor
from tests.support.harness import COUNTRIES

SHARES = (0.4, 0.3, 0.2, 0.1)
EVENTS, SURGE = 40_000, slice(20_000, 26_000)


@dataclass(frozen=True)
class Producers:
    rate: int
    linger_ms: int
    count: int = 4
    log_append_time: bool = False
    skew_ms: int = 0
    """Of the first producer's clock."""
    share: float | None = None
    """Of the events that the first producer writes, if not an equal one."""

    def write(self, random, keys):
        """Each partition's log, with the events' numbers as values, and when each message was appended."""
        happened = 10**12 + random.exponential(1000 / self.rate, len(keys)).cumsum()
        writers = random.integers(self.count, size=len(keys))
        if self.share is not None:
            writers = np.where(random.random(len(keys)) < self.share, 0, writers % (self.count - 1) + 1)
        appended, open_until = np.zeros(len(keys)), {}
        for at, batch in enumerate(zip(writers.tolist(), keys.tolist(), strict=True)):
            if happened[at] > open_until.get(batch, 0):
                open_until[batch] = happened[at] + self.linger_ms * random.uniform(1, 1.1)
            appended[at] = open_until[batch]
        stamps = appended if self.log_append_time else happened + self.skew_ms * (writers == 0)
        logs = []
        for key in range(4):
            own = np.flatnonzero(keys == key)
            own = own[np.argsort(appended[own], kind="stable")]
            size, values = len(own), (b"%70d" % number for number in own)
            log = Batch.of(size, [key] * size, range(size), stamps[own], [None] * size, values, [None] * size)
            logs.append((log, appended[own] / 1000))
        return logs


def read_live(logs, _random):
    merger, released = Merger(4), []
    merger.expect(range(4))
    first, last = min(times[0] for _, times in logs), max(times[-1] for _, times in logs)
    read = [0] * 4
    for now in np.arange(first, last + 3, 0.02):
        for at, (log, appended) in enumerate(logs):
            if (end := appended.searchsorted(now)) > read[at]:
                merger.add(log[read[at] : end], now)
                read[at] = end
        released.append(merger.release((), now))
    return Batch.join(released)


def read_backlog(logs, random, learned_from=None):
    merger, released = Merger(4), []
    merger.expect(range(4))
    unread = {at: log for at, (log, _) in enumerate(logs)}
    while unread:
        at, size = random.choice(list(unread)), random.integers(500, 3000)
        merger.add(unread[at][:size], now=0)
        unread = {key: log[size * (key == at) :] for key, log in unread.items()}
        unread = {key: log for key, log in unread.items() if log}
        released.append(merger.release(unread, 0, learned_from))
    return Batch.join([*released, merger.release((), np.inf, learned_from)])


@pytest.fixture(scope="module")
def fitted(reference):
    return reference_file.load(reference)


def alerts_of(fitted, producers, read, seed, surge=False):
    random = np.random.default_rng(seed)
    keys = random.choice(4, EVENTS, p=SHARES)
    if surge:
        keys[SURGE] = np.where(random.random(len(keys[SURGE])) < 0.5, 3, keys[SURGE])
    merged = read(producers.write(random, keys), random)
    for key in range(4):
        assert merged.offsets[merged.partitions == key].tolist() == list(range(np.sum(keys == key)))
    events = {
        "country": np.array(COUNTRIES)[merged.partitions],
        "amount": 50 + 30 * merged.partitions + 10 * random.normal(size=EVENTS),
        "score": random.normal(size=EVENTS),
    }
    return Monitor(fitted).observe(events, merged.seconds)


KINDS = [
    Producers(2000, 100),
    Producers(50_000, 5),
    Producers(20_000, 100),
    Producers(2000, 100, log_append_time=True),
    Producers(50_000, 5, log_append_time=True),
    Producers(20_000, 100, count=1, log_append_time=True),
    Producers(2000, 100, skew_ms=-300),
    Producers(10_000, 5, skew_ms=-2000),
    Producers(2000, 100, skew_ms=3_000_000),
    Producers(2000, 400, log_append_time=True),
    Producers(2000, 1000, log_append_time=True),
    Producers(2000, 1000, count=1),
    Producers(5000, 1000, count=2),
    Producers(2000, 100, skew_ms=-90_000),
    Producers(5000, 20, skew_ms=-1200),
    Producers(2000, 5, skew_ms=-2000, share=0.01),
    Producers(5000, 100, skew_ms=600_000, share=0.02),
]


@pytest.mark.parametrize("read", [read_live, read_backlog])
@pytest.mark.parametrize("producers", KINDS, ids=str)
def test_batching_raises_no_alert_and_a_real_surge_of_one_key_does(fitted, producers, read):
    assert alerts_of(fitted, producers, read, seed=1) == ()
    first = alerts_of(fitted, producers, read, seed=2, surge=True)[0]
    assert "country" in first.features
    # The shuffle may show the surge early by a second, or by a few of the longest lingers.
    assert SURGE.start - producers.rate * max(1, producers.linger_ms / 200) < first.index < SURGE.start + 2000


@pytest.mark.parametrize(
    ("producers", "seed"),
    [(Producers(20_000, 5, skew_ms=-1200, share=0.01), 11), (Producers(100_000, 50, count=6), 21)],
    ids=["a slow clock's batch comes first", "batches overlap with no millisecond between them"],
)
def test_rare_arrangements_of_batches_raise_no_alert(fitted, producers, seed):
    assert alerts_of(fitted, producers, read_live, seed) == ()


@pytest.mark.parametrize("log_append_time", [False, True])
def test_what_is_not_learned_from_does_not_skew_the_shuffle_of_what_is(log_append_time):
    random, began = np.random.default_rng(3), 10**12 + 1000
    logs = Producers(10_000, 50, log_append_time=log_append_time).write(
        random, random.choice(4, EVENTS, p=SHARES)
    )
    learned_from = np.array([np.argmax(log.milliseconds >= began) for log, _ in logs])
    # Retention has trimmed the first partition only.
    logs[0] = logs[0][0][learned_from[0] :], None
    merged = read_backlog(logs, random, learned_from)
    assert len(merged) == EVENTS - learned_from[0]
    learned = merged.partitions[merged.offsets >= learned_from[merged.partitions]]
    assert np.abs((learned[:4096].reshape(-1, 512) == 0).mean(axis=1) - SHARES[0]).max() < 0.15
