"""The latest events, in bounded memory."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike, NDArray

from monitor.arrays import Floats, Ints
from monitor.views.views import Encoded, Views


class RingBuffer:
    """The latest `length` columns of a growing array."""

    def __init__(self, shape: tuple[int, ...], dtype: DTypeLike, length: int) -> None:
        self._values = np.zeros((*shape, 2 * length), dtype)
        self._length, self._end = length, 0

    def append(self, values: NDArray[np.generic]) -> None:
        values = values[..., -self._length :]
        size = values.shape[-1]
        if self._end + size > self._values.shape[-1]:
            kept = self._length - size
            self._values[..., :kept] = self.latest(kept)
            self._end = kept
        self._values[..., self._end : self._end + size] = values
        self._end += size

    def latest(self, count: int) -> np.ndarray:
        return self._values[..., max(self._end - min(count, self._length), 0) : self._end]


@dataclass(frozen=True)
class Stretch:
    """Consecutive valid events, along the last axis."""

    encoded: Encoded
    numbers: Floats
    segment: Ints
    index: Ints
    times: Floats

    def __getitem__(self, at: slice) -> "Stretch":
        return Stretch(
            self.encoded[at], self.numbers[:, at], self.segment[at], self.index[at], self.times[at]
        )


class Memory:
    """The latest horizon of events, encoded."""

    def __init__(self, views: Views, numeric: int, horizon: int, window: int) -> None:
        self._cells = RingBuffer((len(views),), np.uint8, horizon)
        self._channels = RingBuffer((views.ordered,), np.float32, horizon)
        self._numbers = RingBuffer((numeric,), np.float64, window)
        self._segment = RingBuffer((), np.uint8, horizon)
        self._index = RingBuffer((), np.int64, horizon)
        self._times = RingBuffer((), np.float64, horizon)

    def append(self, stretch: Stretch, count: int) -> None:
        """Keep the first `count` events."""
        self._cells.append(stretch.encoded.cells[:, :count])
        self._channels.append(stretch.encoded.channels[:, :count])
        self._numbers.append(stretch.numbers[:, :count])
        self._segment.append(stretch.segment[:count])
        self._index.append(stretch.index[:count])
        self._times.append(stretch.times[:count])

    def latest(self, count: int) -> Stretch:
        """Raw numbers go back one window only."""
        encoded = Encoded(self._cells.latest(count), self._channels.latest(count))
        rest = (self._numbers, self._segment, self._index, self._times)
        return Stretch(encoded, *(buffer.latest(count) for buffer in rest))
