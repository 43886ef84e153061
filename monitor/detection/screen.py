"""A cheap test of whether a witness is worth training: have the features' products moved?

These are the score tests with which a witness would begin, so a quiet stream need not train to find nothing.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from monitor.arrays import Floats, Ints
from monitor.detection.wander import Wander
from monitor.settings import BLOCK, MIN_WINDOW
from monitor.views.joint import MIN_VARIANCE
from monitor.views.memory import Memory
from monitor.views.views import Encoded, Views

SPANS = np.array([1, 2, 4])
"""The stretches that are tested, in pieces of `MIN_WINDOW` events."""
P_VALUE = 1e-4
"""For each stretch. A false lead costs one training, and no alert."""
NARROW = 8
"""Up to so many features, their squares are factors too, which shows relations that bend."""


@dataclass(frozen=True)
class Products:
    """Whitened factors, whose products have mean 0 on the reference, or 1 for squares."""

    ordered: Ints
    categorical: Ints
    centre: Floats
    whitening: Floats
    expected: Floats
    precision: Floats
    """(spans, factors, factors). One over the variance of each product's mean; 0 below the diagonal."""

    @staticmethod
    def fit(views: Views, wander: Wander) -> "Products":
        inputs = np.flatnonzero(views.own & views.gating)
        ordered, categorical = inputs[inputs < views.ordered], inputs[inputs >= views.ordered]
        factors = _factors(views.sample, ordered, categorical)
        rows, centre = factors.shape[1], factors.mean(axis=1, keepdims=True)
        factors -= centre
        variances, axes = np.linalg.eigh(factors @ factors.T / rows)
        whitening = (axes / np.sqrt(variances.clip(0) + MIN_VARIANCE)) @ axes.T
        white = whitening @ factors
        expected, squares = white @ white.T / rows, white**2
        spread = (squares @ squares.T / rows - expected**2).clip(1)
        events = MIN_WINDOW * SPANS[:, None]
        wandering = np.median(wander.over(events).max(axis=0)[:, inputs], axis=1) if len(inputs) else 0
        noise = 1 / events[:, 0] + 1 / rows + wandering
        precision = np.triu(1 / spread) / noise[:, None, None].astype(np.float32)
        return Products(ordered, categorical, centre, whitening, expected, precision)

    def gaps(self, rows: Encoded) -> Floats:
        """(pieces, factors, factors). Each whole piece's mean products, less the reference's."""
        factors = _factors(rows, self.ordered, self.categorical) - self.centre
        pieces = np.ascontiguousarray(factors.reshape(len(factors), -1, MIN_WINDOW).swapaxes(0, 1))
        gaps: Floats = self.whitening @ (pieces @ pieces.swapaxes(1, 2)) @ self.whitening / MIN_WINDOW
        return gaps - self.expected


class Screen:
    """Tests the latest pieces of the stream as each one ends."""

    def __init__(self, products: Products, memory: Memory) -> None:
        self._products, self._memory = products, memory
        width = len(products.expected)
        pairs = width * (width + 1) // 2
        self._largest, self._total = chdtri(1, P_VALUE / max(pairs, 1)), chdtri(pairs, P_VALUE)
        self._earlier: Floats = np.zeros((SPANS[-1] - 1, width, width), np.float32)
        self._staged, self._blocks = self._earlier, 0

    def scan(self, rows: Encoded, from_block: float) -> tuple[int, int] | None:
        """As `DriftDetector.scan`. Nothing is looked at, or kept, long before `from_block`."""
        piece = MIN_WINDOW // BLOCK
        waiting = self._blocks % piece
        pieces = (waiting + rows.cells.shape[1] // BLOCK) // piece
        self._staged = np.concatenate(
            [self._earlier, np.zeros((pieces, *self._earlier.shape[1:]), np.float32)]
        )
        ends = self._blocks - waiting + piece * np.arange(1, pieces + 1)
        heeded = ends >= from_block
        if not heeded.any() or not self._earlier.size:
            return None
        rows = self._memory.latest(waiting * BLOCK).encoded.followed_by(rows) if waiting else rows
        first = len(self._earlier)
        self._staged[first:] = self._products.gaps(rows[: pieces * MIN_WINDOW]) * heeded[:, None, None]
        # Row i of each span's matrix averages the pieces that end with the i-th new one.
        back = first + np.arange(pieces)[:, None] - np.arange(len(self._staged))
        averaging = ((back >= 0) & (back < SPANS[:, None, None])) / SPANS[:, None, None].astype(np.float32)
        squares = np.square(averaging @ self._staged.reshape(len(self._staged), -1))
        squares *= self._products.precision.reshape(len(SPANS), 1, -1)
        strength = np.maximum(squares.max(axis=2) / self._largest, squares.sum(axis=2) / self._total)
        if not (crossed := (strength > 1).any(axis=0) & heeded).any():
            return None
        at = crossed.argmax()
        return int(ends[at] - self._blocks), int(SPANS[strength[:, at].argmax()]) * piece

    def advance(self, blocks: int) -> None:
        pieces = (self._blocks % (MIN_WINDOW // BLOCK) + blocks) * BLOCK // MIN_WINDOW
        self._earlier, self._blocks = (
            self._staged[pieces : pieces + len(self._earlier)],
            self._blocks + blocks,
        )


def _factors(rows: Encoded, ordered: Ints, categorical: Ints) -> Floats:
    """Channels, their squares if few, and signs for each categorical feature's two commonest cells."""
    channels, cells = rows.channels[ordered], rows.cells[categorical]
    squares = channels[: len(channels) * (len(channels) <= NARROW)] ** 2
    return np.concatenate([channels, squares, 2 * (cells == 0), 2 * (cells == 1)], dtype=np.float32)
