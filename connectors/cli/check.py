"""`demur check`."""

import logging
from dataclasses import asdict

from connectors.cli import Exit
from connectors.cli.fit import open_reference
from connectors.cli.kafka_options import SidecarOptions
from connectors.flags import as_flags
from connectors.logs import start_logging


def check(*, options: SidecarOptions) -> Exit:
    """Test the settings of `demur run`: broker, login, topics, rights and recent events. Writes nothing."""
    from connectors.cli.terminal import printable
    from connectors.kafka.check.preflight import preflight
    from monitor import Monitor

    # Each failure is printed below with its fix, so the libraries' own accounts are noise.
    start_logging(options.reporting.log_format, least=logging.CRITICAL)
    reference = open_reference(options.reference, options.columns, options.dialect)
    monitor = Monitor(reference, **asdict(options.settings))
    passed = True
    for outcome in preflight(options.connection, options.job, options.encoding, monitor):
        mark = "ok" if outcome.passed else "FAILED"
        print(printable(f"{mark:<7}{outcome.subject:<17}{as_flags(outcome.detail)}"), flush=True)
        passed &= outcome.passed
    return Exit.DONE if passed else Exit.BAD_INPUT
