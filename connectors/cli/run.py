"""`demur run`."""

import gc
import logging
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

from connectors.cli import Exit
from connectors.cli.fit import open_reference
from connectors.cli.kafka_options import SidecarOptions
from connectors.flags import as_flags
from connectors.logs import start_logging
from monitor.errors import InputError

log = logging.getLogger(__name__)

COLLECT_AFTER = 50_000
"""New objects between garbage collections. At Python's 700, each batch's messages are scanned many times."""


def run(*, options: SidecarOptions) -> Exit:
    """Run the sidecar: one decision for each event of a Kafka topic, and drift as Prometheus metrics."""
    job, reporting = options.job, options.reporting
    stop = _stop_on_signal()
    start_logging(reporting.log_format)

    from connectors.kafka.clients.client import KafkaTrouble
    from connectors.kafka.sidecar.sidecar import run_sidecar
    from connectors.pipeline import Pipeline
    from connectors.web.server import serve
    from monitor import Monitor

    try:
        reference = open_reference(options.reference, options.columns, options.dialect)
        monitor = Monitor(reference, executor=ThreadPoolExecutor(1, "training"), **asdict(options.settings))
        pipeline = Pipeline(monitor, reporting.stream or job.group)
        # Full collections would otherwise walk the libraries too, and stall decisions while they do.
        gc.freeze()
        gc.set_threshold(COLLECT_AFTER)
        with serve(pipeline, reporting.metrics_host, reporting.metrics_port) as url:
            log.info("Reference %s. Status and metrics at %s", reference.id, url)
            run_sidecar(options.connection, job, pipeline, stop, options.encoding)
    except (InputError, KafkaTrouble) as error:
        # Through the log, so that the last line is JSON too.
        log.error("%s", as_flags(str(error)))
        return Exit.BAD_INPUT if isinstance(error, InputError) else Exit.FAILED
    log.info("Stopped after %d decisions.", pipeline.snapshot.decided)
    return Exit.DONE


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
