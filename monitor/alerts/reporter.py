"""Turning what the learner knows into alerts and a status."""

from dataclasses import replace

from monitor.alerts.describing import Describer
from monitor.alerts.incidents import Incidents, moment_of
from monitor.alerts.rule import AlertRule
from monitor.drift import Alert, AlertState, Drift
from monitor.reference.calibration import Calibration
from monitor.settings import BLOCK, Settings
from monitor.status import Status
from monitor.stream.learner import Learner

MAX_FEATURES = 20
"""An alert names at most this many."""


class AlertReporter:
    """Keeps the alert and its incidents in step with the learner, and words their records."""

    def __init__(self, calibration: Calibration, learner: Learner, settings: Settings) -> None:
        self._learner, self._window = learner, settings.window // BLOCK
        self._rule = AlertRule(settings.tolerance)
        self._describer = Describer(calibration, learner)
        self.incidents = Incidents(settings.tolerance, learner.memory, self._describer.change)
        self.alert: Alert | None = None
        """The latest record of the alert that is on."""

    def announce(self) -> Alert | None:
        """The alert record, if any, that the forecast just made calls for."""
        learner = self._learner
        state = self._rule.step(learner.blocks, learner.drift, learner.rate)
        is_on = state is not AlertState.RESOLVED if state else self.alert is not None
        has_new_onset = self.incidents.step(learner.blocks, learner.drift.changes, is_on)
        if state is None and not has_new_onset:
            return None
        record = self._record(state or AlertState.CHANGED)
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
        (first, began), (last, time) = (moment_of(self._learner.memory, age) for age in (drift.age, 1))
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
            incidents=self.incidents.open,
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
            incidents=self.incidents.open,
        )
