"""The supervisor's own retries and its start, with no broker."""

import threading
from functools import partial

from connectors.codecs.encoding import JSON
from connectors.kafka.clients.connection import Connection
from connectors.kafka.sidecar.job import Job
from connectors.platform import supervisor as module
from connectors.platform.plan import StreamPlan, Wiring
from connectors.platform.supervisor import Supervisor
from monitor import InputError, Settings
from tests.support.broker import PATIENCE, wait_until


def test_a_refused_configuration_is_tried_again_and_logged_once(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(module, "LOOK_EVERY", 0.01)
    monkeypatch.setattr(module, "RELOAD_AGAIN_AFTER", 0)
    monkeypatch.setattr(Supervisor, "_fatal_error", lambda _: None)
    config, needed, reads = tmp_path / "demur.toml", tmp_path / "password", []

    def read_plans():
        reads.append(None)
        if config.exists():
            needed.read_text()
        return {}

    supervisor, stop = Supervisor(read_plans, config), threading.Event()
    threading.Thread(target=supervisor.run, args=(stop,), daemon=True).start()
    try:
        config.touch()
        wait_until(lambda: len(reads) > 3, "it is refused several times")
        assert "password" in supervisor.view().refusal
        needed.touch()
        wait_until(lambda: supervisor.view().refusal is None, "it is accepted")
    finally:
        stop.set()
    assert caplog.text.count("Not reloaded") == 1


def test_neither_a_start_nor_a_stop_waits_for_every_reference(tmp_path):
    opened, release = [], threading.Event()

    def open_reference(name):
        opened.append(name)
        if name != "first":
            release.wait(PATIENCE)
        raise InputError("It is unreadable.")

    job = Job(input_topic="in", output_topic="out", group="group")
    wiring = Wiring(Connection(bootstrap_servers="127.0.0.1:1"), job, JSON)
    plans = {
        name: StreamPlan(wiring, Settings(), tmp_path / name, None, partial(open_reference, name))
        for name in ("first", "second", "third", "fourth")
    }
    supervisor, stop = Supervisor(lambda: plans), threading.Event()
    assert opened == ["first"]
    running = threading.Thread(target=supervisor.run, args=(stop,), daemon=True)
    running.start()
    wait_until(lambda: len(opened) == 2, "the next is loading")
    stop.set()
    wait_until(lambda: all(each._stopping.is_set() for each in supervisor._streams.values()), "all know")
    release.set()
    running.join(PATIENCE)
    assert (len(opened), running.is_alive()) == (2, False)
