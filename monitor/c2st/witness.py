"""The witness: a classifier of live rows against reference rows, whose score estimates log w."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from monitor.arrays import Flags, Floats, Ints
from monitor.c2st.directions import Directions
from monitor.c2st.logistic import Logistic
from monitor.c2st.trees import Trees
from monitor.settings import Classifier
from monitor.views.embedding import MAX_CHANNEL
from monitor.views.views import Encoded

MAX_SCORE = 12.0
"""No sample in memory can vouch for a larger log ratio."""
SIGNED_CATEGORIES = 3
"""Categories of each feature whose products with other channels can show a broken relation."""


@dataclass(frozen=True)
class Witness:
    """A logistic regression, then trees for whatever it leaves unexplained."""

    views: Ints
    """The views that it reads, ascending, so the ordered ones come first."""
    directions: Directions
    logistic: Logistic
    trees: Trees | None

    @staticmethod
    def fit(reference: Encoded, live: Encoded, views: Ints, own: Flags, classifier: Classifier) -> "Witness":
        """`own` marks the channels that are features in their own right, not mixtures of others."""
        # Directions need every reference row. The rest gains little from more than twice the live ones.
        some = reference[:: max(reference.cells.shape[1] // (2 * live.cells.shape[1]), 1)]
        rows, sizes = some.followed_by(live), np.array([some.cells.shape[1], live.cells.shape[1]])
        is_live, weights = np.repeat([False, True], sizes), np.repeat(sizes.min() / sizes, sizes)
        ordered = views[views < len(own)]
        directions = Directions.fit(reference.channels[ordered], live.channels[ordered], own[ordered])
        channels, cells = _inputs(rows, views, directions)
        logistic = Logistic.fit(channels, cells, is_live, weights, at_least_one=classifier == "logistic")
        trees = None
        if classifier == "trees":
            trees = Trees.fit(cells, len(ordered), is_live, weights, logistic.score(channels, cells))
            # The test needs some classifier, even where there is nothing to find.
            trees = trees if trees.is_significant or not logistic.terms else None
        return Witness(views, directions, logistic, trees)

    def score(self, rows: Encoded) -> Floats:
        channels, cells = _inputs(rows, self.views, self.directions)
        score = self.logistic.score(channels, cells)
        if self.trees is not None:
            score += self.trees.score(cells)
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


def _inputs(rows: Encoded, views: Ints, directions: Directions) -> tuple[Floats, Ints]:
    """Channels: the ordered views', the directions', then signs for the commonest categories."""
    ordered, cells = directions.weights.shape[1], rows.cells[views]
    channels = [rows.channels[views[:ordered]]]
    channels[0].clip(-MAX_CHANNEL, MAX_CHANNEL, out=channels[0])
    if len(directions.weights):
        channels.append(directions.channels(channels[0]))
    if ordered < len(views):
        channels += [np.where(cells[ordered:] == cell, 1, -1) for cell in range(SIGNED_CATEGORIES)]
    return np.concatenate(channels, dtype=np.float32) if len(channels) > 1 else channels[0], cells
