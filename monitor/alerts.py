"""When the drift alert fires, changes and resolves."""

from collections.abc import Mapping

from monitor.results import AlertState

HYSTERESIS = 1 / 3
"""An alert stays on down to this share of the tolerance, so that a slow ramp is one alert."""
QUIET_BLOCKS = 8
"""How long the evidence must be gone before an alert resolves."""
REJOIN_BLOCKS = 64
"""A feature that has been back to normal for this long is announced again if it drifts again."""


class AlertRule:
    def __init__(self, tolerance: float) -> None:
        self._tolerance = tolerance
        self._is_on = False
        self._last_evidence = 0
        self._announced: dict[str, int] = {}

    def step(self, block: int, magnitude: float, features: Mapping[str, float]) -> AlertState | None:
        """What changes at `block`, given the overall magnitude and each drifted feature's."""
        if magnitude <= self._tolerance * (HYSTERESIS if self._is_on else 1):
            if not self._is_on or block - self._last_evidence < QUIET_BLOCKS:
                return None
            self._is_on, self._announced = False, {}
            return AlertState.RESOLVED
        self._last_evidence = block
        known = {name: block if name in features else seen for name, seen in self._announced.items()}
        known = {name: seen for name, seen in known.items() if block - seen < REJOIN_BLOCKS}
        joining = [
            name
            for name, own in features.items()
            if name not in known and (own > self._tolerance or not self._is_on)
        ]
        self._announced = known | dict.fromkeys(joining, block)
        was_on, self._is_on = self._is_on, True
        return AlertState.FIRING if not was_on else AlertState.CHANGED if joining else None
