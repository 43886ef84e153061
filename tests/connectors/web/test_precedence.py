import pytest

from connectors.web import precedence as module
from connectors.web.precedence import LEAST_RUN, LONGEST_DELAY, LULL, Precedence


class Clock:
    now = 0.0

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(module, "time", clock := Clock())
    return clock


def test_other_work_waits_only_for_a_lull_after_a_request(clock):
    precedence = Precedence()
    precedence.give_way()
    assert clock.now == 0
    with pytest.raises(ValueError, match="bad body"), precedence.answering():
        raise ValueError("bad body")
    precedence.give_way()
    assert clock.now == LULL


def test_endless_requests_leave_other_work_its_share(clock):
    precedence = Precedence()
    with precedence.answering():
        for _ in precedence.giving_way(range(10_000)):
            clock.sleep(1e-4)
    assert 1 / clock.now == pytest.approx(LEAST_RUN / (LEAST_RUN + LONGEST_DELAY), rel=0.1)
