"""A batch of events after coercion: the only form in which the mathematics sees data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.arrays import Flags, Floats, Ints

MISSING = -1
UNSEEN = -2


@dataclass(frozen=True, slots=True)
class Events:
    """Events lie along the last axis. Features of each kind are in the schema's order."""

    numbers: Floats
    """float64 (numeric features, n). NaN is missing; infinities are kept."""
    codes: Ints
    """int32 (categorical features, n). An index into the feature's categories, MISSING or UNSEEN."""
    vectors: Floats
    """float32 (summed widths of the embeddings, n). A missing embedding is all NaN."""
    valid: Flags
    """(n,). An invalid event gets a decision but is never learned from; its values mean nothing."""
    times: Floats | None = None
    """float64 (n,). Seconds since the epoch from the schema's time column; NaN where unreadable."""
    unseen: NDArray[Any] | None = None
    """Objects, shaped like `codes`: the text of each UNSEEN value. None when there is none."""

    def __len__(self) -> int:
        return len(self.valid)

    def __getitem__(self, which: slice | Ints | Flags) -> "Events":
        return Events(
            self.numbers[:, which],
            self.codes[:, which],
            self.vectors[:, which],
            self.valid[which],
            None if self.times is None else self.times[which],
            None if self.unseen is None else self.unseen[:, which],
        )

    def timed(self, times: Floats) -> "Events":
        """With `times` wherever the events have none of their own."""
        own = times if self.times is None else np.where(np.isnan(self.times), times, self.times)
        return Events(self.numbers, self.codes, self.vectors, self.valid, own, self.unseen)

    @staticmethod
    def join(parts: Sequence["Events"]) -> "Events":
        """The given batches, one after another."""
        if len(parts) == 1:
            return parts[0]
        times = unseen = None
        if any(part.times is not None for part in parts):
            times = np.concatenate([np.full(len(p), np.nan) if p.times is None else p.times for p in parts])
        if any(part.unseen is not None for part in parts):
            unseen = np.hstack(
                [np.full(p.codes.shape, None) if p.unseen is None else p.unseen for p in parts]
            )
        return Events(
            np.hstack([part.numbers for part in parts]),
            np.hstack([part.codes for part in parts]),
            np.hstack([part.vectors for part in parts]),
            np.concatenate([part.valid for part in parts]),
            times,
            unseen,
        )
