"""Squared Euclidean distances between features scaled to unit length."""

import hashlib
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reid_bench.contracts import Indices, UserError
from reid_bench.evaluation.blocks import IN_CACHE, Distances, blocks

TILE = 1 << 21  # entries of the features that are scaled at a time
# Features this short, such as attributes, often differ and yet lie equally far from a query. Their
# distances are rounded from double precision, so that those tie too.
SHORT = 64


class Vectors:
    """Checks features and measures between them. It makes no scaled copy of the whole array."""

    def __init__(self, features: NDArray[Any], name: Callable[[int], str]) -> None:
        self.width = features.shape[1]
        self._features = features
        self._precision = np.float64 if self.width <= SHORT else np.float32
        self._peak = np.empty((len(features), 1), np.float64 if features.itemsize > 4 else self._precision)
        self._shrink = np.empty((len(features), 1), self._precision)
        checksums = np.empty(len(features), np.uint32)
        for rows in blocks(len(features), self.width, IN_CACHE):
            self._peak[rows] = np.abs(features[rows], dtype=self._peak.dtype).max(1, keepdims=True, initial=0)
            _refuse_faults(self._peak[rows, 0], rows.start, name)
            block = self._bounded(rows)
            self._shrink[rows, 0] = np.vecdot(block, block) ** -0.5
            checksums[rows] = block.view(np.uint32).sum(axis=1, dtype=np.uint32)

        self.twin = np.arange(len(features))  # the first row that holds the same vector
        _, place, counts = np.unique(checksums, return_inverse=True, return_counts=True)
        seen: dict[bytes, int] = {}
        for row in np.flatnonzero(counts[place] > 1).tolist():
            self.twin[row] = seen.setdefault(hashlib.sha256(self._bounded(row).data).digest(), row)

    def _bounded(self, rows: int | slice) -> NDArray[Any]:
        """Within -1..1, so that no square overflows and not all of them vanish."""
        block: NDArray[Any] = np.divide(self._features[rows], self._peak[rows], order="C")
        block += 0  # -0 becomes 0
        return block

    def unit(self, rows: Indices) -> NDArray[Any]:
        block: NDArray[Any] = self._features[rows].astype(self._peak.dtype, copy=False)
        block /= self._peak[rows]
        block *= self._shrink[rows]
        return block.astype(self._precision, copy=False)

    def between(self, rows: Indices, columns: Indices, source: "Vectors | None" = None) -> Distances:
        """From `rows`, of `source` if it is given, to `columns`."""
        # Equal vectors share one column of the product, because BLAS may round each column in its own way.
        distinct, place = np.unique(self.twin[columns], return_inverse=True)
        repeats = len(distinct) < len(columns)
        if repeats:
            columns = distinct
        distances = np.empty((len(rows), len(columns)), np.float32)
        for down in blocks(len(rows), max(self.width, 1024), TILE):
            left = (source or self).unit(rows[down])
            for across in blocks(len(columns), max(self.width, 1024), TILE):
                distances[down, across] = from_cosines(left @ self.unit(columns[across]).T)
        return distances.take(place, axis=1) if repeats else distances

    def paired(self, first: Indices, second: Indices) -> Distances:
        """From each of `first` to the one at the same place in `second`."""
        distances = np.empty(len(first), np.float32)
        for pairs in blocks(len(first), self.width, IN_CACHE):
            distances[pairs] = from_cosines(np.vecdot(self.unit(first[pairs]), self.unit(second[pairs])))
        return distances


def from_cosines(cosines: NDArray[Any]) -> NDArray[Any]:
    """2 - 2 cos, in place."""
    cosines *= -2
    cosines += 2
    return cosines.clip(0, 4, out=cosines)


def _refuse_faults(peaks: NDArray[Any], start: int, name: Callable[[int], str]) -> None:
    for row in np.flatnonzero(~np.isfinite(peaks) | (peaks == 0))[:1].tolist():
        if peaks[row] == 0:
            fault = "is all zeros, so it has no direction. Check that the image was embedded"
        else:
            fault = "holds NaN or infinity. Check for diverged training or an overflow in fp16"
        raise UserError(f"the feature of {name(start + row)} {fault}.")
