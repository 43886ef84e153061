"""What a reference can and cannot see, for whoever fits it."""

from dataclasses import dataclass

import numpy as np

from monitor.detection.distance import LOCATION, VALUE_KINDS
from monitor.detection.forecast import CONFIDENCE
from monitor.detection.wander import RESTLESS
from monitor.reference.calibration import Calibration
from monitor.settings import Settings
from monitor.views.views import Role

SORTING_ADVICE = " If the table is sorted by anything but time, such as the label, reorder it or give `time`."
FEW_COPIES = 0.9
"""Above this share of distinct rows, copies are not worth a note."""
INSENSITIVE = 2.0
"""A feature that needs a shift of more standard deviations than this deserves a word."""
MAX_NAMED = 8


@dataclass(frozen=True)
class Insight:
    """A reference's sensitivity, and notes on what limits it."""

    effective_rows: int
    """How many independent rows the sample is worth, for the median feature."""
    restless: tuple[str, ...]
    """The features that wander most, worst first."""
    smallest_shift: float
    """Roughly the smallest lasting shift that alerts, in standard deviations of the median feature."""
    notes: tuple[str, ...]

    @staticmethod
    def of(calibration: Calibration, sorted_by: str | None) -> "Insight":
        views, wander, settings = calibration.views, calibration.wander, Settings()
        own = np.flatnonzero([role is Role.OWN for role in views.roles])
        size, horizon = calibration.baselines.pooled.size, np.full(len(views), float(settings.horizon))
        noise = 1 / horizon + 1 / size
        # A normal shift of s moves s / sqrt(2 pi) of the traffic.
        slack = CONFIDENCE * np.sqrt(noise + wander.over(horizon)[LOCATION])
        limits = wander.limits(noise[None], horizon[None])[LOCATION, 0]
        shifts = np.maximum(limits, settings.tolerance * np.sqrt(2 * np.pi) + slack)
        effective = 1 / (1 / size + wander.over(size)[VALUE_KINDS].max(axis=0) / 2)
        # The model's answers follow its inputs, and would count their wander again.
        inputs = own[views.gating[own]]

        def named(chosen: np.ndarray) -> tuple[str, ...]:
            return tuple(
                dict.fromkeys(str(views.features[view]) for view in chosen[np.argsort(-wander.size[chosen])])
            )

        is_untimed = calibration.schema.time is None and calibration.rate is None
        notes = (
            [f"The table is sorted by {sorted_by}, not by time, so its rows were shuffled."]
            if sorted_by
            else []
        )
        if wander.is_nil and is_untimed:
            notes.append(
                "The rows show no order in time. If they were shuffled, the stream's normal wander is hidden "
                "and may be taken for drift: name a time column with `time`, or fit from a topic."
            )
        if insensitive := named(own[shifts[own] > INSENSITIVE]):
            notes.append(
                f"Only large changes will be seen in {_some(insensitive)}: the reference shows slow, wide "
                "swings. That is right for seasons." + (SORTING_ADVICE if is_untimed else "")
            )
        for row, values in list(calibration.glitches.items())[:MAX_NAMED]:
            count = f"{len(values)} wild values" if len(values) > 1 else "1 wild value"
            notes.append(
                f"{views.features[row]} has {count} far from all others, such as {values[0]:g}. Glitches and "
                "summary rows do not count as normal, so live values like that are outside the reference."
            )
        if calibration.distinct < FEW_COPIES:
            notes.append(f"{1 - calibration.distinct:.0%} of the rows are duplicates, and add no precision.")
        if calibration.segments.name is not None and (thin := calibration.segments.thin):
            notes.append(f"Too few rows, so outside the reference: segments {_some(thin)}.")
        restless = named(own[wander.size[own] > RESTLESS])[:MAX_NAMED]
        return Insight(
            round(np.median(effective[inputs])), restless, float(np.median(shifts[inputs])), tuple(notes)
        )


def _some(names: tuple[str, ...]) -> str:
    return ", ".join(names[:MAX_NAMED]) + " and others" * (len(names) > MAX_NAMED)
