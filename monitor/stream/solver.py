"""Solving the policy on the latest events, and auditing it on them."""

import numpy as np

from monitor.arrays import Flags, Floats, Ints
from monitor.c2st.streaming import StreamingC2ST
from monitor.detection.detector import DriftDetector
from monitor.detection.forecast import Forecast, least_ratios
from monitor.policy.policy import Policy, choose_policy
from monitor.reference.calibration import Calibration
from monitor.settings import BLOCK, Settings
from monitor.views.cells import cell_totals


class PolicySolver:
    """Reads the learner's detector and witness, and changes neither."""

    def __init__(
        self, calibration: Calibration, settings: Settings, detector: DriftDetector, c2st: StreamingC2ST
    ) -> None:
        self._views, self._settings, self._detector, self._c2st = calibration.views, settings, detector, c2st
        self._ceiling = 2.0 * len(calibration.sample)
        """No ratio can be shown to be higher than this by a reference of this size."""

    def solve(self, onset: int | None, of_views: Forecast) -> Policy:
        """On the latest window, or on as much of it as follows the block `onset`."""
        window, c2st = self._settings.window, self._c2st
        cells, scores, outside = self._latest(
            window if onset is None else min(window, (self._detector.counts.blocks - onset) * BLOCK)
        )
        forecast = of_views.beside(c2st.forecast) if c2st.forecast else of_views
        trusted = scores if c2st.knows_drift else None
        return choose_policy(
            forecast, self._views.gating, cells, trusted, outside, self._settings, self._ceiling
        )

    def exposure(self, policy: Policy) -> float:
        """The audit: the largest accepted mass in any cell over its reference mass, less its error."""
        if policy.is_flat:
            return 1.0
        cells, scores, outside = self._latest(self._settings.window)
        ratios = np.where(outside, np.inf, policy.weigh(cells, scores)[0])
        gating = self._views.gating
        accepted = cell_totals(cells[: len(gating)], policy.accept_probabilities(ratios)[0])
        _, _, baseline = self._detector.latest(len(outside) // BLOCK)
        events = np.array(float(len(outside)))
        return float(least_ratios(accepted, events, baseline.shares, baseline.size[:, None])[gating].max())

    def _latest(self, size: int) -> tuple[Ints, Floats, Flags]:
        """The latest events' cells and witness scores, and which of them are outside the reference."""
        cells, scores = self._c2st.latest(size)
        return cells, scores, self._views.support.refuses(cells[: len(self._views)])
