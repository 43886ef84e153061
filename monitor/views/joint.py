"""Channels that look at several columns together: residuals, principal components and distance."""

from dataclasses import dataclass

import numpy as np

from monitor.arrays import Floats, on_grid

FOLDS = 8
"""Unbroken runs of rows, so that correlated neighbours are held out together."""
FEW_ROWS = 5
"""So many of the most extreme rows have no say in how far a channel is stretched."""
MIN_VARIANCE = 0.02
"""Added to each variance, so that columns that copy each other do not turn rounding into drift."""


@dataclass(frozen=True)
class Projection:
    """Maps normal scores (width, n) to channels of about unit variance, (channels, n).

    They are each column's residual given the others, the leading principal components, and the
    Mahalanobis distance.
    """

    matrix: Floats
    """(channels - 1, width)."""
    centre: Floats
    """(width, 1)."""
    weights: Floats
    """(width, 1). The roots of the precision matrix's diagonal."""

    @staticmethod
    def fit(columns: Floats, components: int) -> tuple["Projection", Floats]:
        """The projection, and its own rows' channels as those of fresh rows would be spread.

        A model finds the rows that it was fitted on too typical. Cross-validation measures by how much.
        """
        folds = [on_grid(fold.astype(float), 8) for fold in np.array_split(columns, FOLDS, axis=1)]
        parts = [(fold.shape[1], fold.sum(axis=1, keepdims=True), fold @ fold.T) for fold in folds]
        rows, sums, products = (np.sum(each, axis=0) for each in zip(*parts, strict=True))
        # The more columns there are to a row, the less their covariance is to be trusted.
        floor = MIN_VARIANCE + len(columns) / rows

        def moments(less: tuple[int, Floats | int, Floats | int] = (0, 0, 0)) -> tuple[Floats, Floats]:
            centre = (sums - less[1]) / (rows - less[0])
            return centre, (products - less[2]) / (rows - less[0]) - centre @ centre.T

        # Below the Marchenko-Pastur edge, a component is an accident of the sample.
        edge = (1 + np.sqrt(len(columns) / rows)) ** 2
        components = min(components, int(np.count_nonzero(np.linalg.eigvalsh(moments()[1]) > edge)))
        whole = Projection._of(*moments(), floor, components)
        seen = np.hstack([whole.channels(fold) for fold in folds])
        others = (Projection._of(*moments(part), floor, components) for part in parts)
        unseen = np.hstack([other.channels(fold) for other, fold in zip(others, folds, strict=True)])
        return whole, _as_if_fresh(seen, unseen)

    @staticmethod
    def _of(centre: Floats, covariance: Floats, floor: float, components: int) -> "Projection":
        variances, axes = np.linalg.eigh(covariance)
        variances = variances.clip(0) + floor
        leading, spread = axes[:, ::-1][:, :components].T, np.sqrt(variances[::-1][:components, None])
        precision = (axes / variances) @ axes.T
        weights = np.sqrt(np.diag(precision))[:, None]
        matrix = np.vstack([precision / weights, leading / spread])
        return Projection(on_grid(matrix, 16), on_grid(centre, 8), weights)

    def channels(self, columns: Floats) -> Floats:
        centred = on_grid(columns, 8)
        centred -= self.centre
        width = len(centred)
        result = np.empty((len(self.matrix) + 1, centred.shape[1]))
        linear = np.matmul(self.matrix, centred, out=result[:-1])
        squared = np.einsum("ij,ij->j", on_grid(linear[:width] * self.weights, 12), centred)
        result[-1] = np.sqrt(2 * np.maximum(squared, 0)) - np.sqrt(2 * width)
        return result.astype(np.float32)

    def links(self) -> Floats:
        """(width, width). Partial correlations: how far a change in one column moves another's residual."""
        return np.abs(self.matrix[: len(self.weights)] / self.weights.T)


def _as_if_fresh(seen: Floats, unseen: Floats) -> Floats:
    """Channels from the whole model, spread as far as those from models that had not seen the row.

    The latter will not do as they are: each fold's model would put a spike of tied values somewhere else.
    """
    # Half of the gap is the folds' error on fresh rows, which is larger than the whole's.
    share = (2 * FOLDS - 2) / (2 * FOLDS - 1)
    centre = seen.mean(axis=1, keepdims=True)
    # A column that is constant but for a few rows is misjudged in those rows alone.
    size = np.abs(seen - centre)
    usual = size <= np.quantile(size, 1 - FEW_ROWS / len(size.T), axis=1, keepdims=True)
    fresh, own = (each.var(axis=1, keepdims=True, where=usual) for each in (unseen, seen))
    stretch = np.sqrt((1 + (fresh - own) / (seen.var(axis=1, keepdims=True) + 1e-12)).clip(0))
    channels = centre + (seen - centre) * stretch**share
    channels[-1] = seen[-1] + share * (unseen[-1] - seen[-1])
    # A row that repeats will come again, exactly as it is.
    _, which, copies = np.unique(seen[0] + 1j * seen[-1], return_inverse=True, return_counts=True)
    return np.where(copies[which] > 2, seen, channels)
