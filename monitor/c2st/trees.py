"""Boosted trees for the part of log w that a logistic regression leaves unexplained."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from sklearn import config_context
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import ThreadpoolController

from monitor.arrays import Floats, Ints, on_grid
from monitor.c2st.logistic import cell_log_ratios
from monitor.views.cells import flat_cells

MAX_COLUMNS = 12
"""The trees read only the most promising views, so training costs the same however wide the data."""
CHANNEL_BITS = 2
"""Trees see channels in steps of 2**-2 standard deviations."""
HELD_OUT = 5
"""One training row in this many decides when to stop adding trees."""
WORTHWHILE = 1e-3
"""The held-out log loss that trees must save to be worth their noise."""
_OPENMP = ThreadpoolController().select(user_api="openmp")


@contextmanager
def _lean() -> Iterator[None]:
    """At this size, threads and checks of known-good input cost more than the work."""
    with _OPENMP.limit(limits=1), config_context(assume_finite=True, skip_parameter_validation=True):
        yield


@dataclass(frozen=True)
class Trees:
    """A fitted model, and the views that it reads."""

    ordered: Ints
    categorical: Ints
    encoding: Floats
    """(categorical, CELLS). Each category's log ratio, which stands for it."""
    model: HistGradientBoostingClassifier

    @staticmethod
    def fit(
        channels: Floats, cells: Ints, ordered: int, residuals: Floats, seed: int, *, must: bool
    ) -> "Trees | None":
        """None if they do not help, unless they `must` be had because the test has no other classifier.

        The first `ordered` views have channels. A residual is a row's label, 1 if live, less its fitted
        probability. Weighted by it, the two samples differ only in what is still unexplained.
        """
        log_ratios, strengths = cell_log_ratios(cells, residuals)
        views = np.sort(np.argsort(-strengths)[: MAX_COLUMNS // 2 if must else MAX_COLUMNS])
        model = HistGradientBoostingClassifier(
            max_iter=40,
            max_leaf_nodes=8,
            learning_rate=0.3,
            l2_regularization=3.0,
            min_samples_leaf=10,
            early_stopping=True,
            n_iter_no_change=1 if must else 4,
            tol=WORTHWHILE / 4,
            random_state=seed,
        )
        trees = Trees(
            views[views < ordered], views[views >= ordered], log_ratios[views[views >= ordered]], model
        )
        table, live, weights = trees._table(channels, cells), residuals > 0, 2 * np.abs(residuals) + 1e-6
        held = np.arange(len(live)) % HELD_OUT == 0
        with _lean():
            model.fit(
                table[~held],
                live[~held],
                weights[~held],
                X_val=table[held],
                y_val=live[held],
                sample_weight_val=weights[held],
            )
        return (
            trees if must or model.validation_score_[-1] > model.validation_score_[0] + WORTHWHILE else None
        )

    def score(self, channels: Floats, cells: Ints) -> Floats:
        with _lean():
            score: Floats = self.model.decision_function(self._table(channels, cells))
        return score

    def _table(self, channels: Floats, cells: Ints) -> Floats:
        categories = self.encoding.take(flat_cells(cells[self.categorical]))
        return np.concatenate([on_grid(channels[self.ordered], CHANNEL_BITS), categories], dtype=float).T
