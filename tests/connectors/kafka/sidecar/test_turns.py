import threading
from concurrent.futures import ThreadPoolExecutor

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


def test_a_turn_gives_way_to_requests():
    turns, order = Turns(), []
    turns.precedence.give_way = lambda: order.append("request")
    with turns.take():
        order.append("turn")
    assert order == ["request", "turn"]
