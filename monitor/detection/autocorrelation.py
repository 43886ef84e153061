"""Correlation from event to event that a reference did not show."""

from dataclasses import replace

import numpy as np

from monitor.arrays import Flags, Floats, Ints
from monitor.detection.backtest import STRETCHES
from monitor.detection.distance import SUPPORT
from monitor.detection.wander import Wander
from monitor.settings import BLOCK


def _steps(cells: Ints, lag: int) -> Floats:
    """(views, blocks). The mean squared difference of cells `lag` events apart."""
    blocks = cells[:, : cells.shape[1] // BLOCK * BLOCK].reshape(len(cells), -1, BLOCK).astype(np.float32)
    steps: Floats = np.mean((blocks[:, :, lag:] - blocks[:, :, :-lag]) ** 2, axis=2)
    return steps


def roughness(cells: Ints) -> Floats:
    """(views,). Neighbours' differences over those half a block apart: 1 if independent, near 0 if smooth.

    The median over blocks ignores the one in which a drift began.
    """
    ratio: Floats = np.median((_steps(cells, 1) + 0.01) / (_steps(cells, BLOCK // 2) + 0.01), axis=1)
    return ratio


def more_correlated(cells: Ints, reference_roughness: Floats) -> Flags:
    """The views that are smoother live than in the reference: clearly, or at all once another clearly is."""
    relative = roughness(cells) / reference_roughness
    clearly = relative < 0.85 - 0.75 / np.sqrt(cells.shape[1] / BLOCK)
    # A view that seldom moves has not shown itself to be independent.
    still = np.median(_steps(cells, 1), axis=1) == 0
    suspect: Flags = ((relative < 0.9) | still) & (clearly & (reference_roughness > 0.6)).any()
    return suspect


def widened(wander: Wander, views: Flags, cells: Ints, cell_variance: Floats) -> Wander:
    """Wander as the live stream's own correlation implies it, for views whose reference hid theirs.

    An AR(1) series has dispersion (1 + r) / (1 - r). Seasons outlast their first lag, hence the power.
    """
    steps = _steps(cells, 1).mean(axis=1)
    # Whatever drives the smoothest view may drive the others too, behind their noise.
    correlation = (
        np.max(1 - steps / (2 * cell_variance + 1e-6), where=views & (steps > 0), initial=0).clip(max=0.999)
        * views
    )
    dispersion = ((1 + correlation) / (1 - correlation)) ** 1.5
    excess = np.minimum((dispersion - 1) / STRETCHES, 1).astype(np.float32)
    variance, furthest = np.maximum(wander.variance, excess), wander.furthest.copy()
    furthest[:SUPPORT, :, views] = np.inf
    variance[SUPPORT] = 0
    return replace(wander, variance=variance, bulk=np.maximum(wander.bulk, 3 * excess), furthest=furthest)
