"""Reducing an embedding to a few channels: its leading components, and its distance from their span."""

from dataclasses import dataclass, replace

import numpy as np

from monitor.arrays import Flags, Floats, on_grid
from monitor.settings import BLOCK
from monitor.views.joint import MIN_VARIANCE

COMPONENTS = 12
"""A shift among known topics moves the leading components; a new topic moves the distance from them."""
MAX_ENTRY = 100.0
"""In standard deviations. Keeps the projection's sums exact and finite."""
MAX_CHANNEL = 8.0
"""In standard deviations. No one event may outweigh all others."""


def component_rows(rows: int) -> Flags:
    """Every third block of a reference. Components fit their own rows too well to be tested on them."""
    fitting: Flags = np.arange(rows) // BLOCK % 3 == 1
    return fitting


@dataclass(frozen=True)
class EmbeddingChannels:
    """One embedding's projection onto its channels."""

    centre: Floats
    scale: float
    components: Floats
    """(components, width), of unit length."""
    channel_centre: Floats | float = 0.0
    channel_scale: Floats | float = 1.0

    @staticmethod
    def fit(fitting: Floats, baseline: Floats) -> "EmbeddingChannels":
        """Both are (width, n). The channels are standardised on `baseline`."""
        fitting, baseline = (each[:, ~np.isnan(each[0])].astype(float) for each in (fitting, baseline))
        fitting, baseline = (
            (fitting if fitting.size else baseline),
            (baseline if baseline.size else fitting),
        )
        centre = fitting.mean(axis=1, keepdims=True)
        scale = float((fitting - centre).std()) or 1.0
        standard = (fitting - centre) / scale
        variances, axes = np.linalg.eigh(standard @ standard.T / standard.shape[1])
        kept = min(COMPONENTS, np.count_nonzero(variances > MIN_VARIANCE))
        model = EmbeddingChannels(centre, scale, on_grid(axes[:, ::-1][:, :kept].T, 16))
        raw = model._raw(baseline)
        return replace(
            model,
            channel_centre=raw.mean(axis=1, keepdims=True),
            channel_scale=raw.std(axis=1, keepdims=True) + 1e-3,
        )

    def channels(self, vectors: Floats) -> Floats:
        """(channels, n), NaN where the embedding is missing."""
        channels = ((self._raw(vectors) - self.channel_centre) / self.channel_scale).clip(
            -MAX_CHANNEL, MAX_CHANNEL
        )
        channels[:, np.isnan(vectors[0])] = np.nan
        return channels.astype(np.float32)

    def _raw(self, vectors: Floats) -> Floats:
        scaled = np.nan_to_num((vectors - self.centre) / self.scale, copy=False)
        standard = on_grid(scaled.clip(-MAX_ENTRY, MAX_ENTRY), 8)
        along = self.components @ standard
        left = np.einsum("ij,ij->j", standard, standard) - on_grid(along**2, 12).sum(axis=0)
        # Where the components span everything, what is left is rounding.
        return np.vstack([along, np.sqrt(left.clip(MIN_VARIANCE * len(standard)))])
