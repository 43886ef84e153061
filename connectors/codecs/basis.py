"""What a decision record keeps of its estimate, so that its outcome can teach any process, however late.

It is the list [version, stratum, prior, unit, prediction, confidence, time]. Nulls are unknown.
"""

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from monitor.feedback.matching import Rows, decided_rows
from monitor.results import Decisions
from monitor.risk.strata import STRATA

VERSION = 1
_FIELDS = ("stratum", "prior", "unit", "prediction", "confidence", "stamp")
DIGITS = 6

Number = float | None
Basis = tuple[int, int, Number, Number, Number, Number, Number]


class Recalled(msgspec.Struct, gc=False):
    """The fields of a decision record that an outcome is joined to."""

    decision: str
    accept_probability: float = 1.0
    reference: str = ""
    basis: Basis | None = None
    partition: int | None = None
    offset: int | None = None
    item: int | None = None
    id: Any = None


def bases_of(decisions: Decisions) -> list[Any]:
    estimates = decisions.estimates
    assert estimates is not None
    times = np.full(len(decisions), np.nan) if decisions.times is None else decisions.times.round(3)
    prior, confidence = estimates.prior.round(DIGITS), estimates.confidence.round(DIGITS)
    columns = (estimates.stratum, prior, estimates.unit, estimates.prediction, confidence, times)
    return list(zip([VERSION] * len(decisions), *(column.tolist() for column in columns), strict=True))


def recalled_rows(records: Sequence[Recalled], reference: str, classes: int) -> Rows:
    """Another reference's estimates mean nothing to this one, so of its records only the decision counts."""
    decided = decided_rows(len(records))
    decided["accepted"] = [record.decision == "accept" for record in records]
    decided["accept_probability"] = np.clip([record.accept_probability for record in records], 0, 1)
    decided["abstention"] = 1 - decided["accept_probability"].sum(dtype=float) / max(len(records), 1)
    own = [at for at, each in enumerate(records) if each.basis and each.reference == reference]
    table = np.array([records[at].basis for at in own], float).reshape(-1, len(_FIELDS) + 1)
    version, stratum, prior, unit, prediction = table.T[:5]
    # A record may have come back through the user's hands.
    sound = (version == VERSION) & (stratum >= -1) & (stratum < STRATA) & (prior >= 0) & (unit > 0)
    sound &= (np.maximum(prior, unit) < np.finfo(np.float32).max) & ~(np.abs(table.T[5]) > 1)
    if classes:
        sound &= np.isnan(prediction) | np.isin(prediction, np.arange(classes))
    for name, values in zip(_FIELDS, table[sound, 1:].T, strict=True):
        decided[name][np.array(own, int)[sound]] = values
    return decided
