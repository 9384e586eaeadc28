"""Cutting a large matrix into blocks of rows."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

Distances = NDArray[np.float32]  # [queries, gallery], never negative

IN_CACHE = 1 << 18  # entries of a block that is passed over several times
IN_MEMORY = 1 << 25  # entries of a block of distances: tall enough for a fast matrix product


def blocks(rows: int, width: int, entries: int) -> Iterator[slice]:
    """Slices that cover `rows`, each with about that many entries and at least one row."""
    step = max(1, entries // max(1, width))
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))
