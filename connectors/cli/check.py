"""`demur check`."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING

from connectors.cli import Exit
from connectors.cli.fit import open_reference
from connectors.cli.kafka_options import ReadStreams, SidecarOptions
from connectors.flags import as_flags
from connectors.logs import start_logging
from monitor.errors import InputError

if TYPE_CHECKING:
    from connectors.kafka.check.preflight import Outcome


def check(*, options: SidecarOptions, read_streams: ReadStreams) -> Exit:
    """Test the settings of `demur run`: broker, login, topics, rights and recent events. Writes nothing."""
    from connectors.cli.terminal import printable
    from connectors.platform.token import read_token

    # Each failure is printed below with its fix, so the libraries' own accounts are noise.
    start_logging(options.reporting.log_format, least=logging.CRITICAL)
    streams, failed = read_streams(), dict[str, None]()
    read_token(options.reporting.decide_token_file)
    unreachable: dict[object, Outcome] = {}
    for name, stream in streams.items():
        if len(streams) > 1:
            print(printable(f"[{name}]"))
        # Each try of a broker that is down takes a whole timeout.
        known = unreachable.get(stream.connection)
        for outcome in [known] if known else _outcomes(stream, is_alone=len(streams) == 1):
            mark = "ok" if outcome.passed else "FAILED"
            print(printable(f"{mark:<7}{outcome.subject:<17}{as_flags(outcome.detail)}"), flush=True)
            if not outcome.passed:
                failed[name] = None
                if outcome.subject == "broker":
                    unreachable[stream.connection] = outcome
    if len(streams) > 1:
        passed = f"{len(streams) - len(failed)} of {len(streams)} streams passed."
        print(printable(f"{passed} Failed: {', '.join(failed)}." if failed else passed))
    return Exit.BAD_INPUT if failed else Exit.DONE


def _outcomes(options: SidecarOptions, *, is_alone: bool) -> Iterator[Outcome]:
    """Among several streams an error is one more outcome, so that the rest are still checked."""
    from connectors.kafka.check.preflight import Outcome, preflight
    from connectors.kafka.sidecar.outcomes import mean_cost_of
    from monitor import Monitor

    subject = "reference"
    try:
        reference = open_reference(options.reference, options.columns, options.dialect)
        monitor = Monitor(reference, **asdict(options.settings))
        if options.job.outcomes_topic:
            mean_cost_of(options.job, reference)
        subject = "Kafka"
        yield from preflight(options.connection, options.job, options.encoding, monitor)
    except (InputError, OSError) as error:
        if is_alone:
            raise
        yield Outcome(subject, False, str(error))
