"""`demur run`."""

from __future__ import annotations

import logging
import signal
import threading
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from connectors.cli import Exit, status_of
from connectors.cli.fit import open_reference
from connectors.cli.kafka_options import ReadStreams, Reporting, SidecarOptions
from connectors.flags import as_flags
from connectors.logs import start_logging
from monitor.errors import InputError

if TYPE_CHECKING:
    from connectors.platform.plan import StreamPlan

log = logging.getLogger(__name__)


def run(*, options: SidecarOptions, read_streams: ReadStreams) -> Exit:
    """Run the sidecar: one decision for each event of a Kafka topic, and drift as Prometheus metrics.

    A --config file with a [streams.NAME] table for each runs several streams. It and the reference files
    are read again when they change.
    """
    reporting = options.reporting
    stop = _stop_on_signal()
    start_logging(reporting.log_format)

    from connectors.platform.interpreter import tune
    from connectors.platform.supervisor import Supervisor
    from connectors.web.server import serve

    tune()
    try:
        read_plans = partial(_plans, read_streams, reporting)
        supervisor = Supervisor(read_plans, options.config, reporting.decide_token_file)
        host, port = reporting.metrics_host, reporting.metrics_port
        with serve(supervisor.view, host, port, show_values=reporting.show_values) as url:
            log.info("Status and metrics at %s", url)
            failure = supervisor.run(stop)
    except (InputError, OSError) as error:
        # Through the log, so that the last line is JSON too.
        log.error("%s", as_flags(str(error)))
        return status_of(error)
    if failure:
        return status_of(failure)
    log.info(
        "Stopped after %d decisions.", sum(each.snapshot.decided for each in supervisor.view().pipelines)
    )
    return Exit.DONE


def _plans(read_streams: ReadStreams, serving: Reporting) -> dict[str, StreamPlan]:
    from connectors.platform.plan import StreamPlan, Wiring

    streams = read_streams()
    if any(replace(each.reporting, stream=serving.stream) != serving for each in streams.values()):
        raise InputError("The port, the token's file, --show-values and the log's format need a restart.")
    return {
        name: StreamPlan(
            Wiring(each.connection, each.job, each.encoding),
            each.settings,
            each.reference,
            (each.columns, each.dialect),
            partial(open_reference, each.reference, each.columns, each.dialect),
        )
        for name, each in streams.items()
    }


def _stop_on_signal() -> threading.Event:
    """The first SIGTERM or Ctrl-C asks for a clean stop. A second ends the process, which loses nothing."""
    stop = threading.Event()

    def ask(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        # From a thread: this handler may have interrupted `stop.wait` while it held the event's lock.
        threading.Thread(target=stop.set).start()

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, ask)
    return stop
