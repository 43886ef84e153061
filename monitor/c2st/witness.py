"""The witness: a classifier of live rows against reference rows, whose score estimates log w."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from monitor.arrays import Flags, Floats, Ints, on_grid
from monitor.c2st.logistic import Logistic
from monitor.c2st.trees import Trees
from monitor.settings import Classifier
from monitor.views.views import Encoded

MAX_SCORE = 12.0
"""No sample in memory can vouch for a larger log ratio."""
FOCUS = 10
"""How much more a row with a high ratio weighs with the trees."""
MAX_CHANNEL = 6.0
SIGNED_CATEGORIES = 3
"""Categories of each feature whose products with other channels can show a broken relation."""


@dataclass(frozen=True)
class Witness:
    """A logistic regression, then trees for whatever it leaves unexplained."""

    views: Ints
    """The views that it reads, ascending, so the ordered ones come first."""
    directions: Floats
    """(directions, ordered views). Mixtures of channels along which live rows stand out."""
    logistic: Logistic
    trees: Trees | None

    @staticmethod
    def fit(
        reference: Encoded, live: Encoded, views: Ints, own: Flags, classifier: Classifier, seed: int
    ) -> "Witness":
        """`own` marks the channels that are features in their own right, not mixtures of others."""
        rows = reference.followed_by(live)
        sizes = np.array([reference.cells.shape[1], live.cells.shape[1]])
        is_live, weights = np.repeat([False, True], sizes), np.repeat(sizes.min() / sizes, sizes)
        ordered = views[views < len(own)]
        directions = _directions(reference.channels[ordered], live.channels[ordered], own[ordered])
        channels, cells = _inputs(rows, views, directions)
        logistic = Logistic.fit(channels, cells, is_live, weights, at_least_one=classifier == "logistic")
        trees = None
        if classifier == "trees":
            score = logistic.score(channels, cells)
            # Only high ratios cause abstentions, so errors there count for more.
            residuals = weights * (is_live - expit(score)) * np.exp(score.clip(0, np.log(FOCUS)))
            trees = Trees.fit(channels, cells, len(ordered), residuals, seed, must=not logistic.terms)
        return Witness(views, directions, logistic, trees)

    def score(self, rows: Encoded) -> Floats:
        channels, cells = _inputs(rows, self.views, self.directions)
        score = self.logistic.score(channels, cells)
        if self.trees is not None:
            score += self.trees.score(channels, cells)
        return score.clip(-MAX_SCORE, MAX_SCORE)

    def reliance(self, rows: Encoded, groups: Sequence[Ints]) -> Floats:
        """How far the score of `rows` falls when each group of views is taken from other rows."""
        scores, falls = self.score(rows), []
        for views in groups:
            mixed = Encoded(rows.cells.copy(), rows.channels.copy())
            for values, chosen in (
                (mixed.cells, views),
                (mixed.channels, views[views < len(mixed.channels)]),
            ):
                values[chosen] = np.roll(values[chosen], len(scores) // 2, axis=1)
            falls.append(np.mean(scores - self.score(mixed)))
        return np.array(falls)


def _inputs(rows: Encoded, views: Ints, directions: Floats) -> tuple[Floats, Ints]:
    """Channels: the ordered views', the directions', then signs for the commonest categories."""
    ordered, cells = directions.shape[1], rows.cells[views]
    channels = [rows.channels[views[:ordered]]]
    channels[0].clip(-MAX_CHANNEL, MAX_CHANNEL, out=channels[0])
    if len(directions):
        used = directions.any(axis=0)
        channels.append(directions[:, used] @ on_grid(channels[0][used], 8))
    if ordered < len(views):
        channels += [np.where(cells[ordered:] == cell, 1, -1) for cell in range(SIGNED_CATEGORIES)]
    return np.concatenate(channels, dtype=np.float32) if len(channels) > 1 else channels[0], cells


def _directions(reference: Floats, live: Floats, own: Flags) -> Floats:
    """The direction in which the mean moved, and that in which the spread grew, where either beats chance.

    Trees and sparse terms are slow to find a change that is spread thinly over many features.
    """
    width, directions = np.count_nonzero(own), []
    if width > 1:
        centre = reference[own].mean(axis=1, keepdims=True)
        variances, axes = np.linalg.eigh(np.cov(reference[own], dtype=np.float32))
        whiten = (axes / np.sqrt(variances.clip(0) + 0.02)).T
        white = whiten.astype(np.float32) @ (live[own] - centre)
        noise = 1 / live.shape[1] + 1 / reference.shape[1]
        shift = white.mean(axis=1, dtype=float)
        if shift @ shift / noise > width + 6 * np.sqrt(2 * width):
            directions.append(shift / np.linalg.norm(shift) @ whiten)
        spreads, axes = np.linalg.eigh(np.cov(white, dtype=np.float32))
        # Marchenko and Pastur's edge: how large the largest variance gets by chance.
        if spreads[-1] > (1 + 1.15 * np.sqrt(width * noise) + np.sqrt(noise)) ** 2:
            directions.append(axes[:, -1] @ whiten)
    result = np.zeros((len(directions), len(own)))
    result[:, own] = np.reshape(directions, (len(directions), width))
    return on_grid(result, 16)
