"""Making a new forecast: what has ended, what the views and the witness now show, and who is behind it."""

import numpy as np

from monitor.c2st.streaming import StreamingC2ST
from monitor.detection.detector import DriftDetector
from monitor.detection.ending import Ended
from monitor.detection.faults import Faults, Found
from monitor.detection.forecast import Forecast
from monitor.drift import Change, ChangeKind, Drift
from monitor.settings import BLOCK, Settings
from monitor.stream.attribution import Attribution
from monitor.stream.thresholds import LiveThresholds
from monitor.views.memory import Memory
from monitor.views.views import Views


class Forecaster:
    """Updates the forecasts of the learner's detector and witness together, and sums them up as a `Drift`."""

    def __init__(
        self,
        views: Views,
        settings: Settings,
        memory: Memory,
        detector: DriftDetector,
        c2st: StreamingC2ST,
        faults: Faults,
        thresholds: LiveThresholds,
    ) -> None:
        self._views, self._settings, self._memory, self._thresholds = views, settings, memory, thresholds
        self._detector, self._c2st, self._faults = detector, c2st, faults
        self._attribution, self._quiet = Attribution(views), Forecast.quiet(len(views))
        self.drift = Drift()

    @property
    def of_views(self) -> Forecast:
        return self._detector.forecast or self._quiet

    def update(self) -> tuple[float, int | None]:
        """Returns the leading view's strength, and how many blocks ago a main drift ended, if one has."""
        wander, rate_ratio = self._thresholds.wander, self._thresholds.rate_ratio
        faults, (in_views, in_witness) = self._faults.report(), self._ended()
        mains = [each.blocks for each in (in_views, in_witness) if each and each.is_main]
        ended = 1 if faults.mended else min(mains, default=None)
        if ended:
            in_views, in_witness = (
                Ended(ended, views=each.views if each else None) for each in (in_views, in_witness)
            )
        self._detector.update_forecast(wander, rate_ratio, in_views, faults)
        views, shifted = self._detector.forecast, bool(self.of_views.shifted.any())
        self._c2st.update_forecast(rate_ratio, in_witness, views_drift=shifted)
        if not (forecasts := [each for each in (views, self._c2st.forecast) if each]):
            self.drift = Drift()
            return 0.0, ended
        strongest = forecasts[0].strength.argmax()
        age = int(forecasts[0].events[strongest])
        if views is None and not ended:
            # A witness sees only a drift that was already in the events that it was trained on.
            age = max(age, min(self._c2st.training_age * BLOCK, self._settings.horizon))
        self.drift = self._drift(forecasts, faults, age)
        return float(forecasts[0].strength[strongest]), ended

    def _ended(self) -> tuple[Ended | None, Ended | None]:
        """What is over in the views, and in the witness. A smooth drift may only have dipped."""
        wander, rate_ratio = self._thresholds.wander, self._thresholds.rate_ratio
        found = self._detector.ended(wander, rate_ratio), self._c2st.ended(rate_ratio, np.zeros(1))
        if not any(found):
            return found
        drifted = self._memory.latest(min(max(self.drift.age, BLOCK), self._settings.window))
        variance = self._thresholds.hidden_variance(drifted.encoded) * self.of_views.active
        return (
            self._detector.ended(wander.at_least(self._views.with_mixtures(variance)), rate_ratio),
            self._c2st.ended(rate_ratio, variance.max(axis=1, keepdims=True)),
        )

    def _drift(self, forecasts: list[Forecast], faults: Found, age: int) -> Drift:
        magnitude = max(float(each.magnitude.max()) for each in forecasts)
        evidence = max(float(each.strength.max()) for each in forecasts)
        features = self._attribution.drifted(self.of_views)
        features = {name: own for name, own in features.items() if own > self._settings.tolerance} or features
        changes = self._attribution.changes(self.of_views, faults, features, self._memory.latest(BLOCK))
        changes = changes or tuple(
            Change(name, ChangeKind.SHIFT, magnitude, age) for name in self._suspects()
        )
        leading = tuple(dict.fromkeys(change.feature for change in changes))
        return Drift(magnitude, evidence, age, features, leading, changes)

    def _suspects(self) -> tuple[str, ...]:
        reliance = self._c2st.reliance(self._attribution.groups)
        if reliance is None and self.drift.leading:
            return self.drift.leading
        return self._attribution.suspects(self._detector.strength, reliance)
