"""What the reference leads each view to expect, for any mix of segments."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from monitor.arrays import Flags, Floats, Ints, on_grid
from monitor.detection.distance import (
    LOCATION,
    SCALE,
    Baseline,
    moments_of,
    standardised,
)
from monitor.views.cells import CELLS, VALUE_CELLS
from monitor.views.normal_scores import MAX_SCORE

_ONES = np.ones(CELLS, np.float32)


@dataclass(frozen=True)
class SegmentBaselines:
    """The reference's cell shares in each segment, from which any mix of segments gets its baseline."""

    shares: Floats
    """(segments, views, CELLS)."""
    sizes: Floats
    """(segments, views)."""
    contrasts: Floats

    @staticmethod
    def fit(cells: Ints, segment: Ints, segments: int, ordered: Flags) -> "SegmentBaselines":
        counts = np.array(
            [np.bincount(segment * CELLS + row, minlength=segments * CELLS) for row in cells], np.float32
        )
        counts = counts.reshape(len(cells), segments, CELLS).transpose(1, 0, 2).copy()
        sizes = counts.sum(axis=2).clip(1)
        counts += _unseen_tails(counts.sum(axis=0), ordered) * (sizes / sizes.sum(axis=0))[:, :, None]
        contrasts = _contrasts(counts.sum(axis=0), ordered)
        return SegmentBaselines(counts / counts.sum(axis=2, keepdims=True).clip(1), sizes, contrasts)

    @cached_property
    def pooled(self) -> Baseline:
        size = self.sizes.sum(axis=0)
        shares = np.einsum("svc,sv->vc", self.shares, self.sizes / size)
        return Baseline(shares, standardised(moments_of(shares, self.contrasts)), size, self.contrasts)

    def split(self, tallies: Ints) -> tuple[Floats, Floats, Baseline]:
        """Tallies as cell counts, event counts, and the reference reweighted to their mix of segments."""
        counts = tallies[..., :CELLS].astype(np.float32)
        # An empty window counts as a vanishing one, which can never be evidence.
        events = (counts.reshape(-1, CELLS) @ _ONES).reshape(counts.shape[:-1]) + np.float32(1e-6)
        if len(self.shares) == 1:
            return counts, events, self.pooled
        members = np.empty((*events.shape, len(self.shares)))
        members[..., 1:] = tallies[..., CELLS:]
        members[..., 0] = events.round() - np.einsum("...s->...", tallies[..., CELLS:])
        members[events < 1] = 1
        # Shares and moments are both linear in the mix, and whole members times the grid are exact.
        by_view = members.reshape(-1, *members.shape[-2:]).swapaxes(0, 1) @ self._by_segment
        total = np.einsum("...s->...", members)
        mixed = by_view.swapaxes(0, 1).astype(np.float32, order="C").reshape(*total.shape, -1)
        mixed /= total[..., None].astype(np.float32)
        size = total**2 / np.einsum("...vs,vs->...v", members**2, self._per_row)
        shares, moments = np.ascontiguousarray(mixed[..., :CELLS]), standardised(mixed[..., CELLS:])
        return (
            counts,
            events,
            Baseline(shares, moments, size.astype(np.float32), self.contrasts),
        )

    @cached_property
    def _by_segment(self) -> Floats:
        """(views, segments, CELLS + moments)."""
        table = np.concatenate([self.shares, moments_of(self.shares, self.contrasts)], axis=-1, dtype=float)
        return on_grid(np.ascontiguousarray(table.swapaxes(0, 1)), 24)

    @cached_property
    def _per_row(self) -> Floats:
        return np.ascontiguousarray(1 / self.sizes.T, float)


def _unseen_tails(counts: Floats, ordered: Flags) -> Floats:
    """A row to add just past each end of the range, (views, CELLS), as one in n + 1 is a new extreme."""
    highest = VALUE_CELLS - 1 - np.argmax(counts[:, VALUE_CELLS - 1 :: -1] > 0, axis=1)
    tails = np.zeros_like(counts)
    for end in (0, np.minimum(highest + 1, VALUE_CELLS - 1)):
        tails[np.arange(len(counts)), end] = ordered
    return tails


def _contrasts(shares: Floats, ordered: Flags) -> Floats:
    """As in `Baseline`. The location's are each ordered cell's normal score, and the scale's its square."""
    mass = shares[:, :VALUE_CELLS] / (shares[:, :VALUE_CELLS].sum(axis=1, keepdims=True) + 1e-20)
    middles = (np.cumsum(mass, axis=1) - mass / 2).clip(0, 1)
    scores = ndtri(middles).clip(-MAX_SCORE, MAX_SCORE) * ordered[:, None]
    contrasts = np.zeros((len(shares), CELLS, 2), np.float32)
    contrasts[:, :VALUE_CELLS, LOCATION] = scores
    contrasts[:, :VALUE_CELLS, SCALE] = scores**2 - np.sum(mass * scores**2, axis=1, keepdims=True)
    return on_grid(contrasts, 6)
