"""`demur demo`."""

from typing import Annotated

from cyclopts import Parameter
from cyclopts.validators import Number


def demo(*, rate: Annotated[int, Parameter(validator=Number(gt=0))] = 1000, metrics_port: int = 0) -> None:
    """Watch the sidecar on a generated payments stream. Needs no Kafka.

    Parameters
    ----------
    rate
        Events a second. A lower rate leaves more time for the status page.
    metrics_port
        The port of the metrics and the status page; 0 takes any that is free.
    """
    from connectors.cli.terminal import console
    from connectors.demo.play import play

    play(console(), rate, metrics_port)
