"""The supervisor's own retries, with no stream and no broker."""

import threading

from connectors.platform import supervisor as module
from connectors.platform.supervisor import Supervisor
from tests.support.broker import wait_until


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
