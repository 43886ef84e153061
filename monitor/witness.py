"""The witness: a classifier of live rows against reference rows, whose score estimates log w."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit
from sklearn import config_context
from sklearn.ensemble import HistGradientBoostingClassifier

from monitor.arrays import Flags, Floats, Ints
from monitor.cells import flat_cells
from monitor.joint import on_grid
from monitor.logistic import Logistic, cell_log_ratios
from monitor.settings import Classifier
from monitor.views import Encoded

MAX_SCORE = 12.0
"""No sample in memory can vouch for a larger log ratio."""
MAX_CHANNEL = 6.0
TREE_BINS = 2
"""Trees see channels in steps of 2**-2 standard deviations."""
HELD_OUT = 5
"""One training row in this many decides when to stop adding trees."""


@dataclass(frozen=True)
class Witness:
    """A logistic regression, then trees for whatever it leaves unexplained."""

    views: Ints
    """The views that it reads, ascending, so the ordered ones come first."""
    directions: Floats
    """(directions, ordered views). Mixtures of channels along which live rows stand out."""
    logistic: Logistic
    encoding: Floats
    """(categorical views, CELLS). Turns categories into numbers for the trees."""
    trees: HistGradientBoostingClassifier | None

    @staticmethod
    def fit(
        reference: Encoded, live: Encoded, views: Ints, own: Flags, classifier: Classifier, seed: int
    ) -> "Witness":
        """`own` marks the channels that are features in their own right, not mixtures of others."""
        rows = Encoded(
            np.hstack([reference.cells, live.cells]), np.hstack([reference.channels, live.channels])
        )
        sizes = np.array([reference.cells.shape[1], live.cells.shape[1]])
        is_live, weights = np.repeat([False, True], sizes), np.repeat(sizes.min() / sizes, sizes)
        ordered = views[views < len(own)]
        directions = _directions(reference.channels[ordered], live.channels[ordered], own[ordered])
        channels, cells = _inputs(rows, views, directions)
        logistic = Logistic.fit(channels, cells, is_live, weights, at_least_one=classifier == "logistic")
        encoding, trees = np.empty((0, 0)), None
        if classifier == "trees":
            # Weighted by its chance of being on the other side, each sample shows only what is unexplained.
            residuals = weights * (is_live - expit(logistic.score(channels, cells)))
            encoding = (
                cell_log_ratios(cells[len(ordered) :], residuals)[0]
                if len(ordered) < len(views)
                else encoding
            )
            table = _tree_table(channels, cells, encoding)
            trees = _grow(table, is_live, 2 * np.abs(residuals) + 1e-6, seed, must=not logistic.terms)
        return Witness(views, directions, logistic, encoding, trees)

    def score(self, rows: Encoded) -> Floats:
        channels, cells = _inputs(rows, self.views, self.directions)
        score = self.logistic.score(channels, cells)
        if self.trees is not None:
            with config_context(assume_finite=True):
                score += self.trees.decision_function(_tree_table(channels, cells, self.encoding))
        return score.clip(-MAX_SCORE, MAX_SCORE)


def _inputs(rows: Encoded, views: Ints, directions: Floats) -> tuple[Floats, Ints]:
    channels = rows.channels[views[: directions.shape[1]]].clip(-MAX_CHANNEL, MAX_CHANNEL)
    if len(directions):
        channels = np.concatenate([channels, directions @ on_grid(channels, 8)], dtype=np.float32)
    return channels, rows.cells[views]


def _tree_table(channels: Floats, cells: Ints, encoding: Floats) -> Floats:
    categories = encoding.take(flat_cells(cells[len(cells) - len(encoding) :]))
    return np.concatenate([on_grid(channels, TREE_BINS), categories], dtype=float).T


def _directions(reference: Floats, live: Floats, own: Flags) -> Floats:
    """The direction in which the mean moved, and that in which the spread grew, where either beats chance.

    Trees and sparse terms are slow to find a change that is spread thinly over many features.
    """
    width, directions = np.count_nonzero(own), []
    if width > 1:
        centre = reference[own].mean(axis=1, keepdims=True)
        variances, axes = np.linalg.eigh(np.cov(reference[own]))
        whiten = (axes / np.sqrt(variances.clip(0) + 0.02)).T
        white = whiten @ (live[own] - centre)
        noise = 1 / live.shape[1] + 1 / reference.shape[1]
        shift = white.mean(axis=1)
        if shift @ shift / noise > width + 6 * np.sqrt(2 * width):
            directions.append(shift / np.linalg.norm(shift) @ whiten)
        spreads, axes = np.linalg.eigh(np.cov(white))
        # Marchenko and Pastur's edge: how large the largest variance gets by chance.
        if spreads[-1] > (1 + 1.15 * np.sqrt(width * noise) + np.sqrt(noise)) ** 2:
            directions.append(axes[:, -1] @ whiten)
    result = np.zeros((len(directions), len(own)))
    result[:, own] = np.reshape(directions, (len(directions), width))
    return on_grid(result, 16)


def _grow(
    table: Floats, live: Flags, weights: Floats, seed: int, *, must: bool
) -> HistGradientBoostingClassifier | None:
    """Trees, if they improve on held-out rows or `must` be had, as the test needs some classifier."""
    held = np.arange(len(live)) % HELD_OUT == 0
    trees = HistGradientBoostingClassifier(
        max_iter=40,
        max_leaf_nodes=8,
        learning_rate=0.3,
        l2_regularization=3.0,
        min_samples_leaf=10,
        early_stopping=True,
        n_iter_no_change=2,
        tol=5e-4,
        random_state=seed,
    )
    with config_context(assume_finite=True, skip_parameter_validation=True):
        trees.fit(
            table[~held],
            live[~held],
            weights[~held],
            X_val=table[held],
            y_val=live[held],
            sample_weight_val=weights[held],
        )
    return trees if must or trees.validation_score_[-1] > trees.validation_score_[0] + 2e-3 else None
