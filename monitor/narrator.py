"""Turning what the learner knows into alerts and a status that people can read."""

import math

import numpy as np

from monitor import wording
from monitor.alerts import AlertRule
from monitor.calibration import Calibration
from monitor.cells import CELLS, FOREIGN_CELL, MISSING_CELL
from monitor.forecast import least_distance
from monitor.learner import Learner
from monitor.novelties import Novelties
from monitor.results import Alert, AlertState
from monitor.schema import Feature, Kind
from monitor.settings import BLOCK, Settings
from monitor.status import FeatureStatus, Status
from monitor.views import Role

SEGMENT_EVIDENCE = 3.5
"""Standard deviations by which a segment must differ to be named, once there is a drift."""
MAX_FEATURES = 20
"""An alert names at most this many."""


class Narrator:
    def __init__(self, calibration: Calibration, learner: Learner, settings: Settings) -> None:
        self._calibration, self._learner, self._settings = calibration, learner, settings
        self.rule = AlertRule(settings.tolerance)
        self.novelties = Novelties()
        self._alert: Alert | None = None
        views = calibration.views
        self._features = {feature.name: feature for feature in calibration.schema.features}
        self._own_views = {
            name: [
                view
                for view, role in enumerate(views.roles)
                if role is Role.OWN and views.features[view] == name
            ]
            for name in self._features
        }
        self._labels = [wording.range_labels(edges) for edges in views.edges]
        for feature, table in zip(
            calibration.schema.of_kind(Kind.CATEGORICAL), views.category_cells, strict=True
        ):
            self._labels.append(wording.category_labels(feature.categories, table))

    def announce(self) -> Alert | None:
        """The alert record, if any, that the review just made calls for."""
        learner, before = self._learner, self._alert
        state = self.rule.step(learner.blocks, learner.magnitude, learner.drifted)
        if state is None:
            return None
        drift = learner.memory.latest(max(learner.age, 1))
        index, time = int(drift.index[-1]), _known(drift.times[-1])
        began = (
            (int(drift.index[0]), _known(drift.times[0]))
            if before is None
            else (before.began_index, before.began_time)
        )
        if state is AlertState.RESOLVED:
            self._alert = None
            return Alert(index, state, 0.0, (), began[0], time=time, began_time=began[1])
        features = learner.leading[:MAX_FEATURES]
        changes = tuple(f"{name}: {self._change(name)}" for name in features)
        segments = tuple(name for name, magnitude in self._segment_magnitudes() if magnitude > 0)
        self._alert = Alert(
            index, state, learner.magnitude, features, began[0], changes, segments, time, began[1]
        )
        return self._alert

    def status(self, reference: str, events: int) -> Status:
        learner, views = self._learner, self._calibration.views
        tallies = learner.watch.counts.windows(learner.blocks, self._settings.window // BLOCK)
        counts, size, baseline = learner.watch.expectation.split(tallies)
        live = counts / size[:, None]
        correlated = (
            views.features[view]
            for view in np.flatnonzero(learner.correlated)
            if views.roles[view] is Role.OWN
        )
        return Status(
            reference=reference,
            events=events,
            d=learner.policy.raised_d,
            worst_case_cost=learner.policy.cost,
            exposure=learner.exposure(),
            magnitude=learner.magnitude,
            alert=self._alert,
            c2st_accuracy=None if learner.result is None else learner.result.accuracy,
            c2st_p_value=None if learner.result is None else learner.result.p_value,
            features=tuple(
                self._feature_status(feature, live, baseline.shares) for feature in self._features.values()
            ),
            correlated_features=tuple(dict.fromkeys(map(str, correlated))),
            segment_magnitudes=self._segment_magnitudes(),
        )

    def _feature_status(self, feature: Feature, live: np.ndarray, expected: np.ndarray) -> FeatureStatus:
        learner, name = self._learner, feature.name
        view = self._own_views[name][-1]
        used = [cell for cell, label in enumerate(self._labels[view]) if label]
        beyond = [0, used[-3]] if feature.kind is Kind.NUMERIC and len(used) > 2 else []
        # A drift that shows only jointly is put down to its suspects.
        magnitude = learner.drifted.get(name, learner.magnitude if name in learner.leading else 0.0)
        return FeatureStatus(
            name=name,
            magnitude=magnitude,
            change=self._change(name) if name in learner.leading else "",
            muted=name in self._calibration.muted,
            cells=tuple(self._labels[view][cell] for cell in used),
            reference_shares=tuple(expected[view, used].tolist()),
            live_shares=tuple(live[view, used].tolist()),
            missing_rate=float(live[view, MISSING_CELL]),
            unseen_rate=float(live[view, [*beyond, FOREIGN_CELL]].sum()),
        )

    def _change(self, name: str) -> str:
        forecast, kind = self._learner.watch.forecast, self._features[name].kind
        if forecast is None:
            return wording.JOINT_CHANGE
        view = max(self._own_views[name], key=lambda each: forecast.strength[each])
        # A residual is often the first to show a plain shift, so fair evidence in the feature itself will do.
        if forecast.strength[view] < 0.6:
            return wording.JOINT_CHANGE
        live, expected, labels = forecast.shares[view], forecast.expected[view], self._labels[view]
        if missing := wording.missing_change(live, expected):
            return missing
        if kind is Kind.EMBEDDING:
            return "the embeddings have moved"
        if kind is Kind.NUMERIC:
            values = self._learner.memory.latest(
                BLOCK if view in self._learner.stuck else int(forecast.events[view])
            ).numbers[view]
            return wording.numeric_change(
                values, self._calibration.sample.numbers[view, :: self._stride], live, expected, labels
            )
        grown = np.argmax(np.sqrt(live) - np.sqrt(expected))
        if grown == FOREIGN_CELL and (
            commonest := self.novelties.commonest(view - self._calibration.views.ordered)
        ):
            value, share = commonest
            return f"new value {wording.quoted(value)} in {wording.percent(share * live[FOREIGN_CELL])} of events"
        return wording.share_change(live, expected, labels)

    @property
    def _stride(self) -> int:
        """Thins the reference to what three digits of a quantile need."""
        return len(self._calibration.sample) // 8192 + 1

    def _segment_magnitudes(self) -> tuple[tuple[str, float], ...]:
        """Each segment's magnitude in the strongest view, largest first."""
        segments, forecast = self._calibration.segments, self._learner.watch.forecast
        if segments.name is None:
            return ()
        magnitudes = np.zeros(len(segments))
        if (
            forecast is not None
            and self._calibration.views.features[view := forecast.strength.argmax()] != segments.name
        ):
            recent, expectation = (
                self._learner.memory.latest(int(forecast.events[view])),
                self._calibration.expectation,
            )
            index = recent.segment.astype(int) * CELLS + recent.encoded.cells[view]
            counts = np.bincount(index, minlength=len(segments) * CELLS).reshape(-1, CELLS)
            events = counts.sum(axis=1) + 1e-9
            noise = 1 / events + 1 / expectation.sizes[:, view]
            live, slack = counts / events[:, None], SEGMENT_EVIDENCE * np.sqrt(noise)
            magnitudes = least_distance(live, expectation.shares[:, view], noise, slack)
        return tuple(
            (segments.names[at], float(magnitudes[at])) for at in np.argsort(-magnitudes, kind="stable")
        )


def _known(time: float) -> float | None:
    return float(time) if math.isfinite(time) else None
