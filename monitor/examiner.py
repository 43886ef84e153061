"""The succession of witnesses: which one is being heard, and what they have shown."""

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.calibration import Calibration
from monitor.forecast import Forecast
from monitor.settings import BLOCK, Settings
from monitor.trial import Result, Trial
from monitor.views import Encoded


class Examiner:
    def __init__(self, calibration: Calibration, settings: Settings) -> None:
        self._calibration, self._settings = calibration, settings
        self.trial: Trial | None = None
        """The witness that is scoring events. One that fails its test is dismissed, to save the work."""
        self.knows_drift = False
        """Whether it was trained on a drift that is still on, so that its score can stand for w."""
        self.result: Result | None = None
        self._inherited: tuple[Forecast, int] | None = None
        """What only the last witness showed. It stands until the given block, while the next is heard."""

    def hear(self, encoded: Encoded) -> tuple[Ints, Floats]:
        """Events' cells and witness scores. While there is a witness, its own cells are the last row."""
        if self.trial is None:
            return encoded.cells, np.empty(0)
        scores = self.trial.witness.score(encoded)
        return np.vstack([encoded.cells, self.trial.cells(scores)]), scores

    def recall(self, cells: Ints) -> tuple[Ints, Floats]:
        """The same for the latest events, from memory, as far back as the witness has scored."""
        if self.trial is None:
            return cells, np.empty(0)
        scores = self.trial.scores.latest(cells.shape[1])
        return np.vstack([cells[:, -len(scores) :], self.trial.cells(scores)]), scores

    @property
    def forecast(self) -> Forecast | None:
        return None if self.trial is None else self.trial.watch.forecast

    def scan(self, cells: Ints, segment: Ints, density: float) -> tuple[int, int] | None:
        if self.trial is None:
            return None
        surprise = self.trial.watch.scan(cells[-1:], segment, density)
        # A new witness that confirms the drift that it was trained on is no news.
        return None if self.knows_drift and self.forecast is None else surprise

    def advance(self, blocks: int, scores: Floats) -> None:
        if self.trial is not None:
            self.trial.watch.advance(blocks)
            self.trial.scores.append(scores[: blocks * BLOCK])

    def ended(self) -> int | None:
        return None if self.trial is None else self.trial.watch.ended()

    def review(self, block: int, density: float, ended: int | None) -> list[Forecast]:
        """The evidence of this witness and the last."""
        if self.trial is not None:
            self.trial.watch.review(density, ended)
        if self._inherited is not None and (ended or block >= self._inherited[1]):
            self._inherited = None
        return [each for each in (self.forecast, self._inherited and self._inherited[0]) if each]

    def test(self, segment: Ints, density: float) -> Result | None:
        """Test the witness on the latest events, whose segments are given."""
        if self.trial is None:
            return None
        self.result = self.trial.result(segment, density)
        return self.result

    def dismiss_if_idle(self) -> None:
        if not self.knows_drift and self.forecast is None:
            self.trial = None

    def appoint(self, trial: Trial, block: int, views: Forecast, *, drifting: bool) -> None:
        """Replace the witness."""
        if self.forecast is not None and self.forecast.magnitude.max() > 1.5 * views.magnitude.max():
            self._inherited = self.forecast, block + self._settings.window // BLOCK
        self.trial, self.knows_drift = trial, drifting
