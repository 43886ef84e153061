"""The array types that the mathematics passes around, and the rounding that keeps it repeatable."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]


def on_grid(values: Floats, bits: int) -> Floats:
    """Round to multiples of 2**-bits.

    Sums of products of such numbers are exact, so a matrix product is the same for one event as for many.
    """
    rounded: Floats = values * 2.0**bits
    np.rint(rounded, out=rounded)
    rounded *= 2.0**-bits
    return rounded
