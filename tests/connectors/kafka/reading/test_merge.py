import numpy as np
import pytest

from connectors.kafka.clients.batch import MESSAGE_OVERHEAD, Batch
from connectors.kafka.reading import merge
from connectors.kafka.reading.arrivals import DORMANT_AFTER, GRACE
from connectors.kafka.reading.merge import Merger
from connectors.kafka.reading.token_bucket import BURST, LEARN_RATE, TokenBucket

SHARES = (0.5, 0.3, 0.15, 0.05)


def batch_of(partitions, offsets, milliseconds, value=b"{}"):
    count = len(offsets)
    return Batch.of(count, partitions, offsets, milliseconds, [None] * count, [value] * count, [None] * count)


def topic(count, per_millisecond, seed):
    partitions = np.random.default_rng(seed).choice(4, count, p=SHARES)
    times = 10**12 + (np.arange(count) / per_millisecond).astype(int)
    return [
        batch_of([at] * len(own), range(len(own)), own)
        for at in range(4)
        for own in [times[partitions == at]]
    ]


def drain(lanes, seed):
    """Read a backlog in random runs, as a client would. Gives what was released, and the most held."""
    random, merger = np.random.default_rng(seed), Merger(len(lanes))
    merger.expect(range(len(lanes)))
    read, released, paused, most_held = [0] * len(lanes), [], set(), 0
    while behind := {at for at, lane in enumerate(lanes) if read[at] < len(lane)}:
        at = random.choice(sorted(behind - paused))
        run = lanes[at][read[at] : read[at] + random.integers(1, 1500)]
        read[at] += len(run)
        merger.add(run, now=0)
        behind -= {at} if read[at] == len(lanes[at]) else set()
        most_held = max(most_held, sum(read) - sum(map(len, released)))
        released.append(merger.release(behind, now=np.inf))
        paused = merger.too_far_ahead(paused)
    return Batch.join(released), most_held


def assert_whole_and_in_order(merged, lanes):
    for at, lane in enumerate(lanes):
        assert merged.offsets[merged.partitions == at].tolist() == lane.offsets.tolist()


def worst_share_error(merged):
    blocks = merged.partitions[: len(merged) // 128 * 128].reshape(-1, 128)
    return max(np.abs((blocks == at).mean(axis=1) - share).max() for at, share in enumerate(SHARES))


@pytest.mark.parametrize("per_millisecond", [0.1, 3, 500])
@pytest.mark.parametrize("seed", range(3))
def test_a_backlog_comes_out_mixed_as_it_was_produced(per_millisecond, seed):
    lanes = topic(30_000, per_millisecond, seed)
    merged, _ = drain(lanes, seed)
    assert_whole_and_in_order(merged, lanes)
    assert worst_share_error(merged) < 0.2  # 4.5 standard deviations; one partition's run would give 0.5


def test_wild_timestamps_neither_block_nor_flush_a_partition():
    lanes = topic(30_000, 1, seed=0)
    lanes[0].milliseconds[[700, 5000]] = 0, 10**15
    lanes[3].milliseconds[[100, 900]] = 10**15, -1
    merged, _ = drain(lanes, seed=0)
    assert_whole_and_in_order(merged, lanes)
    assert worst_share_error(merged) < 0.2


@pytest.mark.parametrize("per_millisecond", [1, 10**9])
def test_memory_is_bounded_even_when_all_timestamps_are_equal(monkeypatch, per_millisecond):
    monkeypatch.setattr(merge, "partition_bytes", lambda _: 2000 * MESSAGE_OVERHEAD)
    monkeypatch.setattr(merge, "SHUFFLED_BYTES", 2000 * MESSAGE_OVERHEAD)
    lanes = topic(300_000, per_millisecond, seed=1)
    merged, most_held = drain(lanes, seed=1)
    assert_whole_and_in_order(merged, lanes)
    assert most_held < 2 * 8000 + 4 * 1500


def test_live_events_are_decided_at_once_and_learned_when_the_other_partitions_have_had_their_say():
    merger = Merger(2)
    merger.expect([0, 1])
    merger.add(batch_of([0, 0], [0, 1], [10, 30]), now=100)
    assert not merger.release((), now=100)
    assert merger.early(np.array([1, 0]), unread=3, now=100).offsets.tolist() == [1]
    assert not merger.early(np.array([0, 0]), unread=5000, now=100)
    merger.add(batch_of([1], [0], [20]), now=100.1)
    assert merger.release((), now=100 + GRACE).milliseconds.tolist() == [10, 20, 30]


def test_a_burst_waits_to_be_learned_from_but_the_steady_traffic_after_it_does_not():
    merger, undecided, decided_early = Merger(2), np.zeros(2, int), []
    merger.expect([0, 1])
    merger.add(batch_of([0] * 5000, range(5000), range(5000)), now=0)
    assert not merger.early(undecided, 0, now=0)
    for turn in range(1, 151):
        offsets, now = range(4900 + 100 * turn, 5000 + 100 * turn), turn / 100
        merger.add(batch_of([0] * 100, offsets, offsets), now)
        merger.release((), now).advance(undecided)
        (early := merger.early(undecided, 0, now)).advance(undecided)
        decided_early.append(len(early))
    assert decided_early[:45] == [0] * 45
    assert decided_early[-45:] == [100] * 45


def test_an_empty_partition_delays_learning_only_until_it_is_known_to_be_dormant():
    merger, count = Merger(2), DORMANT_AFTER
    merger.expect([0, 1])
    merger.add(batch_of([0] * count, range(count), range(count)), now=0)
    assert not merger.release((), now=0)
    assert len(merger.release((), now=GRACE)) == count
    merger.add(batch_of([0], [count], [count]), now=GRACE)
    assert len(merger.release((), now=GRACE)) == 1


def learned_from(rate, seconds):
    allowance, learning, learned = TokenBucket(), True, 0
    for step in range(seconds * 100):
        events = rate // 100 if learning else 0
        allowance.account(events, np.array([step * 10]), now=1)
        learned += events
        learning = not allowance.spent if learning else allowance.restored
    return learned


def test_learning_is_whole_on_a_slow_topic_and_bounded_on_a_fast_one():
    assert learned_from(8000, seconds=100) == 800_000
    assert learned_from(1_000_000, seconds=100) == pytest.approx(BURST + 100 * LEARN_RATE, rel=0.02)
