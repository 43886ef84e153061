"""From a view's windows to its forecast: density ratios for each cell, and the magnitude of the change."""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from monitor.arrays import Flags, Floats, Ints
from monitor.detection.distance import KINDS, VALUE_KINDS, angle, share_at
from monitor.views.cells import CELLS

PRIOR = 0.5
"""Added to each count, so that empty cells have a finite ratio."""
CONFIDENCE = 1.28
"""Standard deviations taken off a magnitude, which makes it a lower bound at about 90%."""
SURELY = 3.0
"""Standard deviations that settle a single question, such as whether one cell has grown."""


@dataclass(frozen=True)
class Forecast:
    """What each view expects of the coming events. Shapes (views,) and (views, CELLS)."""

    active: Flags
    """Whether there is evidence that the view differs from the reference."""
    strength: Floats
    """The largest distance of any window, over its limit."""
    magnitude: Floats
    """A lower bound on the total variation distance; 0 unless active."""
    events: Floats
    """The size of the window that the forecast is made from, and so roughly the drift's age."""
    evident: Flags
    """(views, KINDS). Which distances are evidence."""
    shares: Floats
    expected: Floats
    """The reference's shares, for the same mix of segments."""
    ratios: Floats
    """Live over reference."""
    least_ratios: Floats
    """What the ratios are at least, given both samples' errors."""

    @cached_property
    def shifted(self) -> Flags:
        """The views whose values have changed. In other active ones, only the faulty cells have."""
        return np.asarray(self.evident[:, VALUE_KINDS].any(axis=1))

    @staticmethod
    def quiet(views: int) -> "Forecast":
        each, cells, kinds = np.zeros(views), np.zeros((views, CELLS)), np.zeros((views, KINDS), bool)
        return Forecast(np.zeros(views, bool), each, each, each, kinds, cells, cells, cells, cells)

    def beside(self, other: "Forecast") -> "Forecast":
        return Forecast(
            *(np.concatenate([getattr(self, f.name), getattr(other, f.name)]) for f in fields(self))
        )


def changed_only_in(cells: Flags, counts: Floats, events: Floats, expected: Floats) -> Floats:
    """`counts` with all but some `cells` in the reference's proportions, so that a season is not blamed."""
    others = np.where(cells, 0, expected)
    rest = events - np.sum(counts * cells, axis=-1)
    return np.where(cells, counts, others * (rest / (others.sum(axis=-1) + 1e-12))[..., None])


def cell_ratios(
    counts: Floats, events: Floats, expected: Floats, size: Floats, best: Ints
) -> tuple[Floats, Floats]:
    """Ratios and least ratios from each view's `best` window, or from a shorter one that is surely higher.

    Windows lie along the first axis, shortest first.
    """
    events, size = events[..., None], size[..., None]
    ratios = (counts + PRIOR) / (events * (expected + PRIOR / size) + PRIOR)
    least = least_ratios(counts, events, expected, size)
    least *= (np.arange(len(counts))[:, None] <= best)[..., None]
    surest, view = least.argmax(axis=0), np.arange(len(best))
    at = surest, view[:, None], np.arange(CELLS)
    least, chosen = least[at], ratios[best, view]
    return np.where(least > chosen, ratios[at], chosen), least


def least_ratios(counts: Floats, events: Floats, expected: Floats, size: Floats) -> Floats:
    """The lowest plausible live share over the highest plausible share among `size` reference rows."""
    doubt = SURELY / 2  # the root of a count has deviation 1/2
    least: Floats = np.maximum(np.sqrt(counts) - doubt, 0) ** 2 / (
        events * (np.sqrt(expected) + doubt / np.sqrt(size)) ** 2
    )
    return least


def least_distance(live: Floats, expected: Floats, noise: Floats, slack: Floats) -> Floats:
    """A lower bound on total variation: the most that the over-represented cells gained, less `slack`.

    Shares are (views, CELLS).
    """
    # Picking the cells that happened to gain flatters them; this takes off what chance alone would add.
    deviation = np.sqrt(noise[..., None] * (live + expected) / 2) + 1e-12
    live = live - 2 / np.sqrt(np.pi) * deviation * np.exp(-(((live - expected) / deviation) ** 2) / 2)
    order = np.arange(len(live))[:, None], (expected / (np.maximum(live, 0) + 1e-12)).argsort()
    gained, had = live[order].cumsum(axis=1), expected[order].cumsum(axis=1)
    bound: Floats = (share_at(angle(gained) - slack[:, None]) - had).max(axis=1, initial=0)
    return bound
