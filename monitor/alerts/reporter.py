"""Turning what the learner knows into alerts and a status."""

import math
from dataclasses import replace

from monitor.alerts.describing import Describer
from monitor.alerts.rule import AlertRule
from monitor.drift import Alert, AlertState, Drift
from monitor.reference.calibration import Calibration
from monitor.settings import BLOCK, Settings
from monitor.status import Status
from monitor.stream.learner import Learner

MAX_FEATURES = 20
"""An alert names at most this many."""


class AlertReporter:
    def __init__(self, calibration: Calibration, learner: Learner, settings: Settings) -> None:
        self._learner, self._window = learner, settings.window // BLOCK
        self._rule = AlertRule(settings.tolerance)
        self._describer = Describer(calibration, learner)
        self.alert: Alert | None = None
        """The latest record of the alert that is on."""

    def announce(self) -> Alert | None:
        """The alert record, if any, that the forecast just made calls for."""
        learner = self._learner
        if (state := self._rule.step(learner.blocks, learner.drift, learner.rate)) is None:
            return None
        record = self._record(state)
        self.alert = None if state is AlertState.RESOLVED else record
        return record

    def resume(self, began_time: float | None) -> None:
        """Turn the alert on without a record."""
        if self.alert is None:
            self._rule.resume(self._learner.blocks, self._learner.drift.features)
            self.alert = self._record(AlertState.FIRING)
        if began_time is not None:
            self.alert = replace(self.alert, began_time=began_time)

    def _record(self, state: AlertState) -> Alert:
        drift = Drift() if state is AlertState.RESOLVED else self._learner.drift
        since = self._learner.memory.latest(max(drift.age, 1))
        first, last = since.index[[0, -1]].tolist() if len(since.index) else (0, 0)
        began, time = map(_known, since.times[[0, -1]]) if len(since.index) else (None, None)
        features = drift.leading[:MAX_FEATURES]
        return Alert(
            index=last,
            state=state,
            magnitude=drift.magnitude,
            features=features,
            began_index=first if self.alert is None else self.alert.began_index,
            changes=tuple(f"{name}: {self._describer.change(name)}" for name in features),
            segments=tuple(name for name, own in self._describer.segments() if own and drift.magnitude),
            time=time,
            began_time=began if self.alert is None else self.alert.began_time,
        )

    def status(self, reference: str, events: int) -> Status:
        learner, result = self._learner, self._learner.c2st.result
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
            features=self._describer.features(self._window),
            correlated_features=self._describer.correlated_features(),
            segment_magnitudes=self._describer.segments(),
        )


def _known(time: float) -> float | None:
    return float(time) if math.isfinite(time) else None
