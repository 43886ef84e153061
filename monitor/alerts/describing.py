"""Describing each feature and segment as the learner now sees it."""

import numpy as np

from monitor.alerts import wording
from monitor.arrays import Floats
from monitor.detection.forecast import least_distance
from monitor.drift import ChangeKind
from monitor.reference.calibration import Calibration
from monitor.schema.schema import Feature, Kind
from monitor.settings import BLOCK
from monitor.status import FeatureStatus
from monitor.stream.learner import Learner
from monitor.views.cells import CELLS, FOREIGN_CELL, MISSING_CELL
from monitor.views.segments import rows_in_mix
from monitor.views.views import Role

FAIR_EVIDENCE = 0.6
"""A residual is often the first to show a plain shift, so this strength in the feature itself will do."""
SEGMENT_EVIDENCE = 3.5
"""Standard deviations by which a segment must differ to be named, once there is a drift."""
QUANTILE_ROWS = 8192
"""Reference rows that three digits of a quantile need."""


class Describer:
    def __init__(self, calibration: Calibration, learner: Learner) -> None:
        self._calibration, self._learner = calibration, learner
        views, schema = calibration.views, calibration.schema
        self._features = {feature.name: feature for feature in schema.features}
        self._own_views: dict[str, list[int]] = {name: [] for name in self._features}
        for view, (name, role) in enumerate(zip(views.features, views.roles, strict=True)):
            if role is Role.OWN:
                self._own_views[str(name)].append(view)
        self._labels = [wording.range_labels(edges) for edges in views.edges]
        for feature, table in zip(schema.of_kind(Kind.CATEGORICAL), views.category_cells, strict=True):
            self._labels.append(wording.category_labels(feature.categories, table))
        self._shown = [np.flatnonzero([bool(label) for label in labels]) for labels in self._labels]
        self._shown_labels = [tuple(filter(None, labels)) for labels in self._labels]

    def change(self, name: str, change: ChangeKind | None = None) -> str:
        """What changed in a feature, in words: the given kind of `change`, or else the plainest."""
        learner, kind = self._learner, self._features[name].kind
        if (forecast := learner.detector.forecast) is None:
            return wording.JOINT_CHANGE
        view = max(self._own_views[name], key=lambda each: forecast.strength[each])
        if forecast.strength[view] < FAIR_EVIDENCE:
            return wording.JOINT_CHANGE
        live, expected, labels = forecast.shares[view], forecast.expected[view], self._labels[view]
        if change in (None, ChangeKind.MISSING) and (missing := wording.missing_change(live, expected)):
            return missing
        if kind is Kind.EMBEDDING:
            return "the embeddings have moved"
        if kind is Kind.NUMERIC:
            events = BLOCK if view in learner.thresholds.stuck else int(forecast.events[view])
            recent = learner.memory.latest(events)
            rows = rows_in_mix(self._calibration.segment, recent.segment, QUANTILE_ROWS)
            reference = self._calibration.sample.numbers[view, rows]
            return wording.numeric_change(recent.numbers[view], reference, live, expected, labels)
        commonest = learner.novelties.commonest(view - self._calibration.views.ordered)
        if commonest and wording.most_grown(live, expected) == FOREIGN_CELL:
            return wording.new_value(commonest[0], commonest[1] * live[FOREIGN_CELL])
        return wording.share_change(live, expected, labels)

    def features(self, blocks: int) -> tuple[FeatureStatus, ...]:
        """Every feature over the latest `blocks`."""
        counts, events, baseline = self._learner.detector.latest(blocks)
        live = counts / events[:, None]
        return tuple(self._feature(feature, live, baseline.shares) for feature in self._features.values())

    def _feature(self, feature: Feature, live: Floats, expected: Floats) -> FeatureStatus:
        drift, name = self._learner.drift, feature.name
        view = self._own_views[name][-1]
        shown, shares = self._shown[view], live[view].tolist()
        past_the_range = [0, shown[-3]] if feature.kind is Kind.NUMERIC and len(shown) > 2 else []
        return FeatureStatus(
            name=name,
            # A drift that shows only jointly is put down to its suspects.
            magnitude=drift.features.get(name, drift.magnitude if name in drift.leading else 0.0),
            change=self.change(name) if name in drift.leading else "",
            muted=name in self._calibration.muted,
            cells=self._shown_labels[view],
            reference_shares=tuple(expected[view].take(shown).tolist()),
            live_shares=tuple(live[view].take(shown).tolist()),
            missing_rate=shares[MISSING_CELL],
            unseen_rate=sum(shares[cell] for cell in (*past_the_range, FOREIGN_CELL)),
        )

    def correlated_features(self) -> tuple[str, ...]:
        correlated = self._learner.thresholds.correlated
        views = self._own_views.items() if correlated.any() else ()
        return tuple(name for name, own in views if correlated[own].any())

    def segments(self) -> tuple[tuple[str, float], ...]:
        """Each segment's magnitude in the strongest view, largest first."""
        segments, forecast = self._calibration.segments, self._learner.detector.forecast
        if segments.name is None:
            return ()
        magnitudes: Floats = np.zeros(len(segments))
        if forecast is not None:
            view = int(forecast.strength.argmax())
            if self._calibration.views.features[view] != segments.name:
                magnitudes = self._segment_magnitudes(view, int(forecast.events[view]))
        return tuple(
            (segments.names[at], float(magnitudes[at])) for at in np.argsort(-magnitudes, kind="stable")
        )

    def _segment_magnitudes(self, view: int, age: int) -> Floats:
        recent, baselines = self._learner.memory.latest(age), self._calibration.baselines
        index = recent.segment.astype(int) * CELLS + recent.encoded.cells[view]
        counts = np.bincount(index, minlength=len(baselines.shares) * CELLS).reshape(-1, CELLS)
        events = counts.sum(axis=1) + 1e-9
        noise = 1 / events + 1 / baselines.sizes[:, view]
        slack = SEGMENT_EVIDENCE * np.sqrt(noise)
        return least_distance(counts / events[:, None], baselines.shares[:, view], noise, slack)
