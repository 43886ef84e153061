"""Channels that look at several columns together: residuals, principal components and distance."""

from dataclasses import dataclass

import numpy as np

from monitor.arrays import Floats

FOLDS = 8
"""The reference's own channels come from models that have not seen the row, as live events' do."""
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
        """The projection, and the cross-fitted channels of the rows that it was fitted on."""
        folds = [on_grid(fold.astype(float), 8) for fold in np.array_split(columns, FOLDS, axis=1)]
        parts = [(fold.shape[1], fold.sum(axis=1, keepdims=True), fold @ fold.T) for fold in folds]
        rows, sums, products = (np.sum(each, axis=0) for each in zip(*parts, strict=True))
        # Live events get the first fold's model: one fitted on more rows would make them look more typical.
        models: list[Projection] = []
        for own_rows, own_sums, own_products in parts:
            moments = rows - own_rows, sums - own_sums, products - own_products
            models.append(
                Projection._from_moments(*moments, components, residuals, models[0] if models else None)
            )
        return models[0], np.hstack([model.channels(fold) for model, fold in zip(models, folds, strict=True)])

    @staticmethod
    def _from_moments(
        rows: int, sums: Floats, products: Floats, components: int, residuals: bool, like: "Projection | None"
    ) -> "Projection":
        centre = sums / rows
        width = len(centre)
        variances, axes = np.linalg.eigh(products / rows - centre @ centre.T)
        variances = variances.clip(0) + MIN_VARIANCE + (width / rows if residuals else 0)
        leading, spread = axes[:, ::-1][:, :components].T, np.sqrt(variances[::-1][:components, None])
        if like is not None:
            # Components of similar variance trade places between folds; turn them to face the same way.
            spread = 1 / np.linalg.norm(like.matrix[-components:], axis=1, keepdims=True)
            left, _, right = np.linalg.svd((like.matrix[-components:] * spread) @ leading.T)
            leading = left @ right @ leading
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
        result[-1] = np.sqrt(2 * squared.clip(0)) - np.sqrt(2 * width)
        return result.astype(np.float32)

    def links(self) -> Floats:
        """(width, width). Partial correlations: how far a change in one column moves another's residual."""
        return np.abs(self.matrix[: len(self.weights)] / self.weights.T)
