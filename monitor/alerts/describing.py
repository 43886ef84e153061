"""Describing each feature and segment as the learner now sees it."""

import numpy as np

from monitor.alerts import wording
from monitor.arrays import Floats
from monitor.detection.forecast import SURELY, least_distance
from monitor.drift import ChangeKind
from monitor.reference.calibration import ENOUGH_ROWS, Calibration
from monitor.schema.schema import Feature, Kind
from monitor.settings import BLOCK
from monitor.status import FeatureStatus
from monitor.stream.learner import Learner
from monitor.views.cells import CELLS, FOREIGN_CELL, MISSING_CELL
from monitor.views.segments import rows_in_mix
from monitor.views.views import Role

FAIR_EVIDENCE = 0.6
"""A residual is often the first to show a plain shift, so this strength in the feature itself will do."""


class Describer:
    """Puts the learner's findings into words and figures."""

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
        if change is None:
            change = next((each.kind for each in learner.drift.changes if each.feature == name), None)
        if (forecast := learner.detector.forecast) is None:
            return wording.JOINT_CHANGE
        view = max(self._own_views[name], key=lambda each: forecast.strength[each])
        live, expected, labels = forecast.shares[view], forecast.expected[view], self._labels[view]
        if change is ChangeKind.STUCK:
            return f"stuck at {self._commonest(view)}"
        if forecast.strength[view] < FAIR_EVIDENCE:
            return wording.JOINT_CHANGE
        if change is ChangeKind.MISSING:
            was, now = (wording.percent(each[MISSING_CELL]) for each in (expected, live))
            return f"missing in {was} -> {now} of events"
        if change in (None, ChangeKind.SHIFT) and (missing := wording.missing_change(live, expected)):
            return missing
        if kind is Kind.EMBEDDING:
            return "the embeddings have moved"
        if kind is Kind.NUMERIC:
            return self._numeric_change(view, change, int(forecast.events[view]), live, expected)
        new_values = round(live[FOREIGN_CELL] * forecast.events[view])
        commonest = learner.novelties.commonest(view - self._calibration.views.ordered, new_values)
        if commonest and (
            change is ChangeKind.NEW_VALUE or wording.most_grown(live, expected) == FOREIGN_CELL
        ):
            return wording.new_value(commonest[0], commonest[1] * live[FOREIGN_CELL])
        return wording.share_change(live, expected, labels)

    def _commonest(self, view: int) -> str:
        """The value that the latest block holds most, and in what share of events if not in all."""
        latest = self._learner.memory.latest(BLOCK)
        is_number = view < len(latest.numbers)
        values = latest.numbers[view] if is_number else latest.encoded.cells[view]
        distinct, counts = np.unique(values, return_counts=True, equal_nan=False)
        value, share = distinct[counts.argmax()], counts.max() / BLOCK
        text = wording.number(value) if is_number else self._labels[view][value]
        return (
            text if (values[BLOCK // 2 :] == value).all() else f"{text} in {wording.percent(share)} of events"
        )

    def _jump(self, view: int) -> str | None:
        """The blocks on either side of an open jump, while both are in memory."""
        age = self._learner.faults.jump_age(view)
        values = self._learner.memory.latest(age + BLOCK).numbers[view]
        if not 0 < age < len(values):
            return None
        return wording.jump(values[:BLOCK], values[BLOCK : 2 * BLOCK])

    def _numeric_change(
        self, view: int, change: ChangeKind | None, age: int, live: Floats, expected: Floats
    ) -> str:
        if change is ChangeKind.JUMP and (jump := self._jump(view)):
            return jump
        recent, calibration = self._learner.memory.latest(age), self._calibration
        values = recent.numbers[view]
        reference = calibration.sample.numbers[view]
        if len(calibration.segments) > 1:
            reference = reference[rows_in_mix(calibration.segment, recent.segment, ENOUGH_ROWS)]
        words = wording.numeric_change(
            values, reference[:: -(-len(reference) // ENOUGH_ROWS)], live, expected, self._labels[view]
        )
        if change is ChangeKind.OUT_OF_RANGE and "range" not in words:
            return f"{words}, beyond the reference's range"
        return words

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
        slack = SURELY * np.sqrt(noise)
        return least_distance(counts / events[:, None], baselines.shares[:, view], noise, slack)
