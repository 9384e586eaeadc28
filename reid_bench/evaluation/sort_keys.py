"""Integers that sort as distances do, and are quicker to compare."""

import numpy as np
from numpy.typing import NDArray

from reid_bench.contracts import UserError
from reid_bench.evaluation.blocks import Distances

_INFINITY, _SIGN = np.uint32(0x7F80_0000), np.uint32(0x8000_0000)


def unsigned_keys(distances: Distances) -> NDArray[np.uint32] | None:
    """The distances' own bits, without a copy. None if any is negative, -0.0 or NaN."""
    bits = distances.view(np.uint32)
    return bits if bits.max(initial=0) <= _INFINITY else None


def signed_keys(distances: Distances) -> NDArray[np.uint32]:
    """Keys for distances of either sign. -0.0 ties with 0.0, and NaN is refused."""
    if np.isnan(distances).any():
        raise UserError("a distance is NaN, so it has no place in a ranking. Check the code that made it.")
    magnitude = np.abs(distances).view(np.uint32)
    return np.where(distances < 0, _SIGN - magnitude, _SIGN + magnitude)
