"""The process that serves the port: it follows the policy, is replaced when it dies, and leaves nothing."""

import asyncio
import json
import logging
import os
import pickle
import re
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import Future
from urllib.parse import urlsplit

import pytest

from connectors.codecs.json_events import JsonDecoder
from connectors.web import frontend_process, server
from connectors.web.decider import Decider
from connectors.web.frontend import backend
from connectors.web.frontend.batching import INLINE_BYTES, Batcher
from connectors.web.frontend.messages import Query
from connectors.web.frontend.policies import Policies
from connectors.web.server import serve
from connectors.web.views import PlatformView, StreamView
from monitor import Monitor, Reference
from tests.support.fleet import request
from tests.support.harness import payments
from tests.support.programs import ROOT, eventually


def answered(count, **options):
    return [
        event | {"id": at, "answer": int(event["score"] > 0), "truth": int(event["score"] > at % 3 - 1)}
        for at, event in enumerate(payments(count, **options))
    ]


BODY = json.dumps(answered(200, seed=2, shift=2)).encode()


@pytest.fixture(scope="module")
def with_model():
    return Reference.fit(answered(3000, seed=0), prediction="answer", label="truth", ignore=["id"])


@pytest.fixture
def children(monkeypatch):
    """Each frontend that is started."""
    started, popen = [], subprocess.Popen

    def start(*arguments, **options):
        started.append(popen(*arguments, **options))
        return started[-1]

    monkeypatch.setattr(frontend_process.subprocess, "Popen", start)
    return started


def decider_of(monitor):
    return Decider(monitor.scorer(), JsonDecoder(monitor.reference.schema, "id"), shadow=False)


def untimed(records):
    """A record's basis ends with the time of the request."""
    return re.sub(r",[\d.]+]}", "]}", records)


def is_free(url):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", urlsplit(url).port)) != 0


def test_it_answers_as_the_main_process_would_through_a_drift_and_new_references(with_model):
    plain = Reference.fit(payments(3000, seed=0))
    streams, answers = {"only": StreamView(None)}, set()
    with serve(lambda: PlatformView(streams, True), port=0) as url:
        assert request(f"{url}/decide", BODY)[0] == 503
        for monitor in (Monitor(with_model), Monitor(plain), Monitor(with_model, abstain_cost=2)):
            for seed, shift in enumerate((0, 2, 2, 2, -2, 0), 3):
                monitor.observe(answered(700, seed=seed, shift=shift))
                streams["only"] = StreamView(None, decider := decider_of(monitor))
                request(f"{url}/healthz")  # Policies go ahead of each reply.
                answers.add(expected := untimed(decider.answer(decider.read(BODY)).body.decode()))
                assert untimed(request(f"{url}/decide", BODY)[1]) == expected
    assert len(answers) > 12


def test_a_reference_of_one_column_can_be_sent_after_it_has_read_events():
    monitor = Monitor(Reference.fit([{"score": event["score"]} for event in payments(1000, seed=0)]))
    decider = decider_of(monitor)
    expected = decider.answer(decider.read(BODY)).body.decode()
    with serve(lambda: PlatformView({"only": StreamView(None, decider)}, True), port=0) as url:
        assert request(f"{url}/decide", BODY) == (200, expected)


def test_only_what_has_changed_is_sent(with_model):
    monitor = Monitor(with_model)
    monitor.observe(answered(3000, seed=1, shift=2))
    before = Policies({"only": (decider := decider_of(monitor))})
    monitor.observe(answered(1, seed=3, shift=2))
    after = Policies({"only": Decider(monitor.scorer(), decider.decoder, shadow=False)})
    whole, change = (len(pickle.dumps(old.update_to(after))) for old in (Policies(), before))
    assert change < whole / 20
    assert after.update_to(Policies(dict(after.deciders))) is None


def test_a_dead_one_is_replaced_on_the_same_port_once_that_is_free(with_model, children, caplog, monkeypatch):
    monkeypatch.setattr(server, "RETRY_WAIT", 0.05)
    stream = StreamView(None, decider_of(Monitor(with_model)))
    with serve(lambda: PlatformView({"only": stream}, True), port=0) as url:
        expected = untimed(request(f"{url}/decide", BODY)[1])
        children[0].kill()
        children[0].wait()
        with socket.create_server(("127.0.0.1", urlsplit(url).port)):
            eventually(lambda: "Trying again" in caplog.text)
        assert untimed(eventually(lambda: request(f"{url}/decide", BODY))[1]) == expected
    assert caplog.text.count("ended with status -9") == 1
    assert children[-1].returncode == 0
    assert is_free(url)


def test_it_outlasts_a_stop_signal_and_a_stuck_one_does_not_hold_up_the_stop(children, monkeypatch):
    monkeypatch.setattr(frontend_process, "END_WITHIN", 0.2)
    with serve(lambda: PlatformView({"only": StreamView(None)}, True), port=0) as url:
        children[0].terminate()
        assert request(f"{url}/healthz")[0] == 200
        os.kill(children[0].pid, signal.SIGSTOP)
    assert [child.returncode for child in children] == [-signal.SIGKILL]


def test_a_page_that_fails_is_a_500_that_quotes_nothing(caplog):
    with serve(lambda: PlatformView({"only": StreamView("4111 1111")}, True), port=0) as url:
        assert request(f"{url}/metrics") == (500, "failed; see the log\n")
    assert "Cannot answer /metrics. Unexpected AttributeError" in caplog.text


class Unread(backend.Backend):
    """With a main process that reads nothing."""

    def __init__(self):
        super().__init__(None)
        self.sent = []

    def send(self, message):
        self.sent.append(message)
        return Future()


def test_a_stuck_main_process_gives_503s_and_is_sent_few_queries_and_log_lines(monkeypatch):
    monkeypatch.setattr(backend, "REPLY_WAIT", 0.1)
    stuck = Unread()

    async def ask():
        pages = ["metrics"] * 100 + ["healthz"]
        return await asyncio.gather(*(stuck.ask(Query(page, None, True, {})) for page in pages))

    assert {reply.status for reply in asyncio.run(ask())} == {503}
    assert [query.page for _, query in stuck.sent] == ["metrics"] * backend.MOST_ASKED + ["healthz"]
    stuck.sent.clear()
    relay = backend.LogRelay(stuck)
    for _ in range(2 * backend.MOST_UNSENT):
        relay.emit(logging.makeLogRecord({}))
    assert len(stuck.sent) == backend.MOST_UNSENT


def test_requests_whose_callers_left_do_not_use_up_the_room_for_others():
    may_answer = threading.Event()

    class Slow(StreamView):
        @property
        def ready(self):
            return may_answer.wait()

    with serve(lambda: PlatformView({"only": Slow(None)}, True), port=0) as url:
        try:
            for _ in range(3 * backend.MOST_ASKED):
                with socket.create_connection(("127.0.0.1", urlsplit(url).port)) as caller:
                    caller.sendall(b"GET /readyz HTTP/1.1\r\nHost: here\r\n\r\n")
                    assert request(f"{url}/decide", BODY)[0] == 503
        finally:
            may_answer.set()
        assert request(f"{url}/readyz") == (200, "ok\n")


def test_large_bodies_are_parsed_one_at_a_time():
    together = threading.Barrier(2, timeout=0.2)

    class Meeting:
        def read(self, _):
            return together.wait()

        def answer(self, question):
            return question

    async def ask(batcher):
        asked = [batcher.answer(Meeting(), b" " * (INLINE_BYTES + 1)) for _ in range(2)]
        return await asyncio.gather(*asked, return_exceptions=True)

    assert [type(each) for each in asyncio.run(ask(Batcher()))] == [threading.BrokenBarrierError] * 2


def test_a_policy_that_cannot_be_sent_is_logged_and_the_old_one_is_not_used(with_model, caplog):
    streams = {"only": StreamView(None, decider_of(Monitor(with_model)))}
    with serve(lambda: PlatformView(streams, True), port=0) as url:
        streams["only"] = StreamView(None, threading.Lock())
        eventually(lambda: is_free(url))
    assert "Cannot send the policies to the process that serves the port. Unexpected TypeError" in caplog.text


def test_a_stop_signal_or_a_print_while_it_imports_libraries_does_no_harm(tmp_path, monkeypatch):
    # This aiohttp hands over to the real one.
    (tmp_path / "aiohttp.py").write_text(
        "import os, signal, sys\n"
        "print('Hello', flush=True)\n"
        "signal.raise_signal(signal.SIGTERM)\n"
        "sys.path.remove(os.path.dirname(__file__))\n"
        "del sys.modules['aiohttp']\n"
        "import aiohttp\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    with serve(lambda: PlatformView({"only": StreamView(None)}, True), port=0) as url:
        assert request(f"{url}/healthz")[0] == 200


def test_a_start_up_hook_that_prints_is_an_error_and_no_hang(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("print('?' * 80, flush=True)")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(frontend_process, "END_WITHIN", 0.1)
    with pytest.raises(OSError, match="as it started"), serve(lambda: PlatformView({}, True), port=0):
        pass


def test_it_imports_nothing_from_the_working_directory(tmp_path, monkeypatch):
    for name in ("connectors", "monitor", "numpy", "sitecustomize"):
        (tmp_path / f"{name}.py").write_text("import os; os._exit(9)")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [each for each in sys.path if each])
    with serve(lambda: PlatformView({"only": StreamView(None)}, True), port=0) as url:
        assert request(f"{url}/healthz")[0] == 200


SERVING = """
import sys
from connectors.web.server import serve
from connectors.web.views import PlatformView, StreamView
with serve(lambda: PlatformView({"only": StreamView(None)}, True), port=0) as url:
    print(url, flush=True)
    sys.stdin.read()
"""


def test_it_ends_in_silence_when_the_main_process_is_killed():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", SERVING], cwd=ROOT, text=True, **pipes) as main:
        url = main.stdout.readline().strip()
        assert request(f"{url}/healthz")[0] == 200
        main.kill()
        # The frontend shares this pipe, which therefore ends only when it has.
        assert main.communicate(timeout=60)[1] == ""
    assert is_free(url)
