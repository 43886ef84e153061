"""Turning what the learner knows into alerts and a status."""

import math

from monitor.alerts import AlertRule
from monitor.calibration import Calibration
from monitor.describing import Describer
from monitor.learner import Learner
from monitor.results import Alert, AlertState
from monitor.settings import BLOCK, Settings
from monitor.status import Status

MAX_FEATURES = 20
"""An alert names at most this many."""


class Narrator:
    def __init__(self, calibration: Calibration, learner: Learner, settings: Settings) -> None:
        self._learner, self._window = learner, settings.window // BLOCK
        self._rule = AlertRule(settings.tolerance)
        self.describer = Describer(calibration, learner)
        self.alert: Alert | None = None
        """The latest record of the alert that is on."""

    def announce(self) -> Alert | None:
        """The alert record, if any, that the review just made calls for."""
        learner, drift = self._learner, self._learner.drift
        if (state := self._rule.step(learner.blocks, drift.magnitude, drift.features)) is None:
            return None
        since = learner.memory.latest(max(drift.age, 1))
        resolved, before = state is AlertState.RESOLVED, self.alert
        features = () if resolved else drift.leading[:MAX_FEATURES]
        record = Alert(
            index=int(since.index[-1]),
            state=state,
            magnitude=0.0 if resolved else drift.magnitude,
            features=features,
            began_index=int(since.index[0]) if before is None else before.began_index,
            changes=tuple(f"{name}: {self.describer.change(name)}" for name in features),
            segments=tuple(
                name for name, magnitude in self.describer.segments() if magnitude and not resolved
            ),
            time=_known(since.times[-1]),
            began_time=_known(since.times[0]) if before is None else before.began_time,
        )
        self.alert = None if resolved else record
        return record

    def status(self, reference: str, events: int) -> Status:
        learner, result = self._learner, self._learner.examiner.result
        return Status(
            reference=reference,
            events=events,
            d=learner.policy.raised_d,
            worst_case_cost=learner.policy.cost,
            exposure=learner.exposure(),
            magnitude=learner.drift.magnitude,
            alert=self.alert,
            c2st_accuracy=None if result is None else result.accuracy,
            c2st_p_value=None if result is None else result.p_value,
            features=self.describer.features(self._window),
            correlated_features=self.describer.correlated_features(),
            segment_magnitudes=self.describer.segments(),
        )


def _known(time: float) -> float | None:
    return float(time) if math.isfinite(time) else None
