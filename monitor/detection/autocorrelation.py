"""Correlation from event to event that a reference did not show, because it was shuffled or sparse."""

from dataclasses import dataclass

import numpy as np

from monitor.arrays import Floats
from monitor.settings import BLOCK
from monitor.views.views import Encoded

BLOCKS = 64
"""So many blocks, evenly spread, measure it well enough."""
SMOOTH = 0.85
"""A view is smooth if its steps from event to event are under this share of those over half a block."""


@dataclass(frozen=True)
class Steps:
    """Half the mean squared difference of each view's events (its variogram). Shapes (views,)."""

    near: Floats
    """Between neighbours."""
    far: Floats
    """Half a block apart."""
    blocks: int

    @staticmethod
    def of(rows: Encoded) -> "Steps":
        count = rows.cells.shape[1] // BLOCK
        cells, channels = (
            each[:, : count * BLOCK]
            .reshape(len(each), count, BLOCK)[:, :: -(-count // BLOCKS)]
            .swapaxes(1, 2)
            .copy()
            for each in (rows.cells[len(rows.channels) :], rows.channels)
        )

        def at(lag: int) -> Floats:
            steps = channels[:, lag:] - channels[:, :-lag]
            squares = np.einsum("veb,veb->v", steps, steps) / (channels.shape[2] * (BLOCK - lag))
            changes = np.mean(cells[:, lag:] != cells[:, :-lag], axis=(1, 2))
            return np.append(squares / 2, changes / 2).astype(float)

        return Steps(at(1), at(BLOCK // 2), channels.shape[2])

    def hidden_correlation(self, reference: "Steps") -> Floats:
        """The lag-one correlation of each view that is smooth live but not in the reference; else 0.

        A shift or a change of spread alters near and far steps alike, and so is not taken for smoothness.
        """
        rough = reference.near > SMOOTH**2 * reference.far
        smooth = rough & (
            self.near * reference.far
            < SMOOTH * np.exp(-SMOOTH / np.sqrt(self.blocks)) * self.far * reference.near
        )
        correlation = 1 - self.near / (reference.far + 1e-9)
        # A view that has not moved is stuck, unless most others show that the reference hid its order.
        still = rough & (self.far == 0)
        smooth |= still & (2 * smooth.sum() > np.count_nonzero(~still))
        # Whatever drives the smoothest view may drive the other smooth ones too, behind their noise.
        return np.where(smooth, min(np.max(correlation, where=smooth & ~still, initial=0), 1 - BLOCK**-2), 0)
