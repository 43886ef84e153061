import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from connectors.kafka.clients.connection import Connection
from connectors.kafka.clients.native import for_confluent
from connectors.kafka.sidecar import turns as module
from connectors.kafka.sidecar.turns import Turns
from tests.support.broker import PATIENCE, wait_until


def test_turns_are_taken_one_at_a_time_in_the_order_of_asking(monkeypatch):
    monkeypatch.setattr(module, "LONGEST_TURN", PATIENCE)
    turns, order = Turns(), []

    def work(number):
        with turns.take():
            order.append(number)

    with ThreadPoolExecutor(5) as threads, turns.take():
        for number in range(5):
            threads.submit(work, number)
            wait_until(lambda number=number: len(turns._queue) == number + 2, "it waits")
        assert order == []
    assert order == [0, 1, 2, 3, 4]


def test_a_turn_that_never_ends_holds_nobody_up():
    turns, served = Turns(), threading.Event()

    def work():
        for _ in range(3):
            with turns.take():
                pass
        served.set()

    with turns.take():
        threading.Thread(target=work, daemon=True).start()
        assert served.wait(PATIENCE)


def test_the_share_of_the_prefetch_follows_the_count_of_streams_unless_the_user_has_set_it():
    turns, name = Turns(), "queued.max.messages.kbytes"

    def prefetch(streams, *properties):
        turns.streams = streams
        connection = Connection(bootstrap_servers="kafka:9092", client="confluent", kafka_property=properties)
        return int(for_confluent(turns.with_share(connection), {name: 4096})[name])

    assert [prefetch(1), prefetch(4), prefetch(32), prefetch(32, f"{name}=9")] == [4096, 1024, 512, 9]


@pytest.mark.parametrize(("cost", "gather"), [(0.001, 0.08), (0.003, 0.12), (1, 0.16)])
def test_dearer_turns_come_less_often_within_bounds(monkeypatch, cost, gather):
    monkeypatch.setattr(module.time, "thread_time", itertools.count(step=cost).__next__)
    turns = Turns()
    turns.streams = 8
    for _ in range(1000):
        with turns.take():
            pass
    assert turns.gather == pytest.approx(gather)
