"""Channels that look at several columns together: residuals, principal components and distance."""

from dataclasses import dataclass

import numpy as np

from monitor.arrays import Floats

FOLDS = 8
DISTINCT = 1.1
MIN_VARIANCE = 0.02
"""Added to each variance, so that columns that copy each other do not turn rounding into drift."""


def on_grid(values: Floats, bits: int) -> Floats:
    """Round to multiples of 2**-bits.

    Sums of products of such numbers are exact, so a matrix product is the same for one event as for many.
    """
    rounded: Floats = np.rint(values * 2.0**bits) * 2.0**-bits
    return rounded


@dataclass(frozen=True)
class Projection:
    """Maps standardised columns (width, n) to channels of about unit variance, (channels, n).

    With `residuals`: each column's residual given the others, the leading principal components, and the
    Mahalanobis distance. Without, for embeddings: the components, and the distance from their span.
    """

    matrix: Floats
    """(channels - 1, width)."""
    centre: Floats
    """(width, 1)."""
    weights: Floats
    """(width or components, 1). What each row of the product counts for in the distance."""
    residuals: bool

    @staticmethod
    def fit(columns: Floats, components: int, *, residuals: bool) -> tuple["Projection", Floats]:
        """The projection, and its own rows' channels as those of fresh rows would be spread.

        A model finds the rows that it was fitted on too typical. Cross-validation measures by how much.
        """
        folds = [on_grid(fold.astype(float), 8) for fold in np.array_split(columns, FOLDS, axis=1)]
        parts = [(fold.shape[1], fold.sum(axis=1, keepdims=True), fold @ fold.T) for fold in folds]
        rows, sums, products = (np.sum(each, axis=0) for each in zip(*parts, strict=True))
        # The more columns there are to a row, the less their covariance is to be trusted.
        floor = MIN_VARIANCE + (len(columns) / rows if residuals else 0)

        def fitted(less_rows: int, less_sums: Floats | float, less_products: Floats | float) -> Projection:
            centre = (sums - less_sums) / (rows - less_rows)
            covariance = (products - less_products) / (rows - less_rows) - centre @ centre.T
            return Projection._of(centre, covariance, floor, components, residuals)

        if residuals:
            # Below the Marchenko-Pastur edge, a component is an accident of the sample.
            edge = DISTINCT * (1 + np.sqrt(len(columns) / rows)) ** 2
            components = min(components, int(np.count_nonzero(np.linalg.eigvalsh(np.cov(columns)) > edge)))
        whole = fitted(0, 0.0, 0.0)
        if not residuals:
            # Along a direction without variance there is only rounding. The distance covers those.
            components = max(1, int(np.count_nonzero(whole.weights > 2 * MIN_VARIANCE)))
            whole = fitted(0, 0.0, 0.0)
        seen = np.hstack([whole.channels(fold) for fold in folds])
        unseen = np.hstack([fitted(*part).channels(fold) for part, fold in zip(parts, folds, strict=True)])
        # Half of the gap is the folds' error on fresh rows, which is larger than the whole's.
        share = (2 * FOLDS - 2) / (2 * FOLDS - 1)
        centre = seen.mean(axis=1, keepdims=True)
        stretch = (unseen.std(axis=1, keepdims=True) + 1e-6) / (seen.std(axis=1, keepdims=True) + 1e-6)
        channels = centre + (seen - centre) * stretch**share
        channels[-1] = seen[-1] + share * (unseen[-1] - seen[-1])
        # A row that repeats will come again, exactly as it is.
        _, which, copies = np.unique(seen[0] + 1j * seen[-1], return_inverse=True, return_counts=True)
        return whole, np.where(copies[which] > 2, seen, channels)

    @staticmethod
    def _of(
        centre: Floats, covariance: Floats, floor: float, components: int, residuals: bool
    ) -> "Projection":
        variances, axes = np.linalg.eigh(covariance)
        variances = variances.clip(0) + floor
        leading, spread = axes[:, ::-1][:, :components].T, np.sqrt(variances[::-1][:components, None])
        matrix, weights = leading / spread, spread**2
        if residuals:
            precision = (axes / variances) @ axes.T
            weights = np.sqrt(np.diag(precision))[:, None]
            matrix = np.vstack([precision / weights, matrix])
        return Projection(on_grid(matrix, 16), on_grid(centre, 8), weights, residuals)

    def channels(self, columns: Floats) -> Floats:
        centred = on_grid(columns, 8) - self.centre
        width = len(centred)
        result = np.empty((len(self.matrix) + 1, centred.shape[1]))
        linear = np.matmul(self.matrix, centred, out=result[:-1])
        if self.residuals:
            squared = np.einsum("ij,ij->j", on_grid(linear[:width] * self.weights, 12), centred)
        else:
            squared = np.einsum("ij,ij->j", centred, centred) - on_grid(linear**2 * self.weights, 12).sum(
                axis=0
            )
            # Where the components span everything, what is left is rounding.
            squared = squared.clip(MIN_VARIANCE * width)
        result[-1] = np.sqrt(2 * squared.clip(0)) - np.sqrt(2 * width)
        return result.astype(np.float32)

    def links(self) -> Floats:
        """(width, width). Partial correlations: how far a change in one column moves another's residual."""
        return np.abs(self.matrix[: len(self.weights)] / self.weights.T)
