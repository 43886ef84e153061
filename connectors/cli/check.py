"""`demur check`."""

import logging
from dataclasses import asdict

from connectors.cli import Exit
from connectors.cli.fit import open_reference
from connectors.cli.kafka_options import (
    DEFAULT_REPORTING,
    ConnectionOptions,
    EncodingOptions,
    JobOptions,
    ReferencePath,
    ReportingOptions,
    require_chosen_cost,
)
from connectors.cli.options import (
    DEFAULT_COLUMNS,
    DEFAULT_SETTINGS,
    ColumnOptions,
    ConfigFile,
    MonitorOptions,
)
from connectors.kafka.encoding import JSON
from connectors.logs import start_logging


def check(
    *,
    reference: ReferencePath,
    job: JobOptions,
    connection: ConnectionOptions,
    encoding: EncodingOptions = JSON,
    reporting: ReportingOptions = DEFAULT_REPORTING,
    settings: MonitorOptions = DEFAULT_SETTINGS,
    columns: ColumnOptions = DEFAULT_COLUMNS,
    config: ConfigFile = None,
) -> Exit:
    """Test the settings of `demur run`: broker, login, topics, rights and recent events. Writes nothing."""
    from connectors.cli.terminal import printable
    from connectors.kafka.preflight import preflight
    from monitor import Monitor

    require_chosen_cost(job, settings)
    # Each failure is printed below with its fix, so the libraries' own accounts are noise.
    start_logging(reporting.log_format, least=logging.CRITICAL)
    monitor = Monitor(open_reference(reference, columns), **asdict(settings))
    passed = True
    for outcome in preflight(connection, job, encoding, monitor):
        mark = "ok" if outcome.passed else "FAILED"
        print(printable(f"{mark:<7}{outcome.subject:<17}{outcome.detail}"), flush=True)
        passed &= outcome.passed
    return Exit.DONE if passed else Exit.BAD_INPUT
