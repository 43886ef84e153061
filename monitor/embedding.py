"""Reducing an embedding to a few channels."""

from dataclasses import dataclass

import numpy as np

from monitor.arrays import Floats
from monitor.joint import Projection

COMPONENTS = 12
"""A shift among known topics moves the leading components; a new topic moves the distance from them."""
MAX_ENTRY = 100.0
"""In standard deviations. Keeps the projection's sums exact and finite."""
MAX_CHANNEL = 8.0


@dataclass(frozen=True)
class EmbeddingChannels:
    centre: Floats
    scale: float
    projection: Projection
    channel_centre: Floats
    channel_scale: Floats

    @staticmethod
    def fit(vectors: Floats) -> tuple["EmbeddingChannels", Floats]:
        """`vectors` is (width, n). Also returns their own channels."""
        absent = np.isnan(vectors[0])
        present = vectors[:, ~absent].astype(float)
        centre = present.mean(axis=1, keepdims=True)
        scale = float((present - centre).std()) or 1.0
        projection, raw = Projection.fit(
            _standard(vectors, centre, scale), min(COMPONENTS, len(vectors)), residuals=False
        )
        known = raw[:, ~absent]
        model = EmbeddingChannels(
            centre,
            scale,
            projection,
            known.mean(axis=1, keepdims=True),
            known.std(axis=1, keepdims=True) + 1e-3,
        )
        return model, model._finish(raw, vectors)

    def channels(self, vectors: Floats) -> Floats:
        """(channels, n), NaN where the embedding is missing."""
        return self._finish(self.projection.channels(_standard(vectors, self.centre, self.scale)), vectors)

    def _finish(self, raw: Floats, vectors: Floats) -> Floats:
        channels = ((raw - self.channel_centre) / self.channel_scale).clip(-MAX_CHANNEL, MAX_CHANNEL)
        channels[:, np.isnan(vectors[0])] = np.nan
        return channels


def _standard(vectors: Floats, centre: Floats, scale: float) -> Floats:
    return np.nan_to_num((vectors - centre) / scale, copy=False).clip(-MAX_ENTRY, MAX_ENTRY)
