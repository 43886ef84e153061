"""Whether a fit watches enough of its table for "no drift" to mean anything."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from monitor.errors import InputError
from monitor.inference.profile import example
from monitor.limits import too_many_bad
from monitor.schema.columns import Column
from monitor.schema.events import Events
from monitor.schema.schema import Kind, Schema

LISTED = 5


@dataclass(frozen=True)
class Finding:
    """The type that a column was given, and why."""

    name: str
    kind: Kind | None
    """None for a column that is left out."""
    why: str
    watched: int = 0
    """How many values of a row it puts under watch. A constant puts none."""
    lost: int = 0
    """How many values of a row go unwatched with it, though they may well be the model's inputs."""


def require_usable(
    schema: Schema, findings: Sequence[Finding], columns: dict[str, Column], events: Events
) -> None:
    """Refuses a reference in which nothing varies, or many rows have a value that cannot be read."""
    outputs = {feature.name for feature in schema.features if feature.output}
    if not any(finding.watched for finding in findings if finding.name not in outputs):
        raise nothing_to_watch(findings)
    if too_many_bad(bad := int(np.count_nonzero(~events.valid)), len(events)):
        row = int(np.argmin(events.valid))
        one = {name: column[row : row + 1] for name, column in columns.items()}
        name = next((f.source for f in schema.features if not Schema((f,)).coerce(one).valid[0]), "")
        held = f": {name!r} holds {example(one[name].tolist()[0])}" if name in one else ""
        raise InputError(
            f"{bad:,} of {len(events):,} rows have a value that does not suit its column's type{held}. "
            "That is too many to leave out. Mend them, or leave out the column with `ignore`."
        )


def nothing_to_watch(findings: Sequence[Finding]) -> InputError:
    worst = sorted(findings, key=lambda finding: -finding.lost)[: 2 * LISTED]
    reasons = "; ".join(f"{finding.name[:60]!r}: {finding.why}" for finding in worst)
    return InputError(f"No column is left to watch that varies ({reasons}). Fit on the model's inputs.")


def warnings_of(findings: Sequence[Finding]) -> list[str]:
    lost = [finding for finding in findings if finding.lost]
    if sum(finding.lost for finding in lost) <= sum(finding.watched for finding in findings):
        return []
    names = ", ".join(finding.name[:60] for finding in lost[:LISTED]) + " and more" * (len(lost) > LISTED)
    return [f"WARNING: most of the data is left out, and drift in it will not be seen: {names}."]
