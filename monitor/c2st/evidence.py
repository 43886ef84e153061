"""One witness, and its test.

A witness is trained on the latest events against one half of the reference, and tested on the events that
follow against the other half. Its score is also a view, so a clear result need not wait for the window's end.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr

from monitor.arrays import Flags, Floats, Ints
from monitor.c2st.witness import Witness
from monitor.detection.baselines import SegmentBaselines
from monitor.detection.detector import DriftDetector
from monitor.detection.wander import RESTLESS, Wander
from monitor.reference.calibration import ENOUGH_ROWS, Calibration
from monitor.settings import Settings
from monitor.views.cells import QuantileBinner
from monitor.views.memory import RingBuffer, Stretch
from monitor.views.segments import rows_in_mix
from monitor.views.views import Encoded

WIDE = 64
"""Views from which a training is dear in time and memory. It gets half the rows, and may run aside."""


@dataclass(frozen=True, slots=True)
class Result:
    """The outcome of one test."""

    accuracy: float
    """Balanced, on rows that the witness has not seen."""
    p_value: float


@dataclass(frozen=True)
class WitnessScorer:
    """Gives events' cells and witness scores. The witness's own cells are the last row."""

    witness: Witness
    binner: QuantileBinner

    def __call__(self, rows: Encoded) -> tuple[Ints, Floats]:
        scores = self.witness.score(rows)
        return np.vstack([rows.cells, self.cells(scores)]), scores

    def cells(self, scores: Floats) -> Ints:
        return self.binner.cells(scores[None])


class WitnessTest:
    """One witness, and the evidence about it since it was trained."""

    def __init__(
        self, calibration: Calibration, settings: Settings, live: Stretch, shifted: Flags, wander: Wander
    ) -> None:
        views, segments = calibration.views, len(calibration.segments)
        self._reliance: Floats | None = None
        training = np.flatnonzero(calibration.first_half)
        most = ENOUGH_ROWS // 2 if len(views) >= WIDE else ENOUGH_ROWS
        size = min(max(2 * len(live.segment), ENOUGH_ROWS // 2), most)
        training = training[rows_in_mix(calibration.segment[training], live.segment, size)]
        some = live.encoded[:: -(-len(live.segment) // most)]

        # A restless feature would let the witness tell the season instead of the drift.
        steady = views.gating & (shifted | (wander.size < RESTLESS))
        inputs = np.flatnonzero(steady if steady.any() else views.gating)
        own = views.own[: views.ordered]
        self.witness = Witness.fit(views.sample.take(training), some, inputs, own, settings.classifier)

        held_out, self._held_segment = calibration.held_out
        scores = self.witness.score(held_out.followed_by(live.encoded[-settings.window :]))
        self._held_scores, live_scores = np.split(scores, [len(self._held_segment)])
        self.scorer = WitnessScorer(self.witness, QuantileBinner.fit_estimates(self._held_scores[None]))
        cells = self.scorer.cells(self._held_scores)
        baselines = SegmentBaselines.fit(cells, self._held_segment, segments, np.ones(1, bool))
        baselines = replace(baselines, sizes=baselines.sizes * np.float32(calibration.distinct))
        # Fitted to the live stream, it may wander as much as any view that it reads.
        self.wander = wander.largest(inputs, baselines.pooled.freedom)
        self.detector = DriftDetector(baselines, np.ones(1, bool), np.zeros(1, bool), settings)
        self.scores = RingBuffer((), np.float64, settings.window)
        self.scores.append(live_scores)

    def reliance(self, live: Encoded, groups: Sequence[Ints]) -> Floats:
        """How much the witness relies on each group of views. Worked out once."""
        if self._reliance is None:
            self._reliance = self.witness.reliance(live, groups)
        return self._reliance

    def result(self, live: Stretch, rate_ratio: float) -> Result:
        """The test on some events, none of which may have been trained on."""
        sizes, events = self.detector.baselines.sizes[:, 0], len(live.segment)
        members, held = (
            np.bincount(each, minlength=len(sizes)) for each in (live.segment, self._held_segment)
        )
        weights = (members / held.clip(1))[self._held_segment] + 1e-12
        specificity = np.average(self._held_scores <= 0, weights=weights)
        accuracy = float(np.mean(self.witness.score(live.encoded) > 0) + specificity) / 2
        noise = 1 / events + np.sum((members / events) ** 2 / sizes)
        variance = noise + self.wander.over(np.array(events / rate_ratio)).max()
        return Result(accuracy, float(ndtr((0.5 - accuracy) / np.sqrt(variance / 16))))
