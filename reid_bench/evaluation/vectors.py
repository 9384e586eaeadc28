"""Squared Euclidean distances between features scaled to unit length."""

import hashlib
import math
from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reid_bench.contracts import Features, Indices, UserError
from reid_bench.evaluation.blocks import IN_CACHE, Distances, blocks, compact, multiply_tiles
from reid_bench.evaluation.offset import centred, centred_distances, common_direction, sampled, unit_rows
from reid_bench.threads import in_threads

TILE = 1 << 21  # entries of the features on each side of one product
# Features this short, such as attributes, often differ and yet lie equally far from a query. Their
# distances are rounded from double precision, so that those tie too.
SHORT = 64
SAFE_EXPONENT = 30  # products of values this far from 1 neither overflow nor vanish


class Vectors:
    """Checks features and computes their distances, without copying the whole array.

    Image n has the row `order[n]`, by default row n. `name` gives an image's name for errors. Features that
    crowd around one direction are centred on it, in double precision. `like` gives the vectors that these
    will be compared with, so that both use one centre.
    """

    def __init__(
        self,
        features: NDArray[Any],
        name: Callable[[int], str],
        order: Indices | None = None,
        like: Vectors | None = None,
    ) -> None:
        self.width = features.shape[1]
        self._features, self._order = features, np.arange(len(features)) if order is None else order
        count = len(self._order)
        self._centre: NDArray[np.float64] | None = (
            like._centre if like else common_direction(self._stored(sampled(count)))
        )
        self._precision = np.float64 if self.width <= SHORT or self._centre is not None else np.float32
        peak = np.empty((count, 1), np.float64 if features.itemsize > 4 else self._precision)
        squares, checksums = np.empty(count), np.empty(count, np.uint32)

        def direction(images: slice) -> NDArray[Any]:
            """Scaled to a peak of 1, so that no square overflows and not all of them vanish."""
            stored = self._stored(images)
            block: NDArray[Any] = np.abs(stored, dtype=peak.dtype, order="C")
            peak[images] = block.max(1, keepdims=True, initial=0)
            _refuse_faults(peak[images, 0], images.start, name)
            np.divide(stored, peak[images], out=block)
            block += 0  # -0 becomes 0
            return block

        def inspect(images: slice) -> None:
            block = direction(images)
            squares[images] = np.vecdot(block, block)
            checksums[images] = block.view(np.uint32).sum(axis=1, dtype=np.uint32)

        list(in_threads(inspect, list(blocks(count, self.width, IN_CACHE // 4)), chunk=16))
        fraction, exponent = np.frexp(peak[:, 0])
        self._shift = np.where(np.abs(exponent) > SAFE_EXPONENT, -exponent, 0)
        lengths = np.ldexp(fraction, exponent + self._shift) * np.sqrt(squares)
        self._inverse_length = (1 / lengths).astype(self._precision)

        self.twin = np.arange(count)  # the first image that has the same vector
        _, place, counts = np.unique(checksums, return_inverse=True, return_counts=True)
        seen: dict[bytes, int] = {}
        for n in np.flatnonzero(counts[place] > 1).tolist():
            self.twin[n] = seen.setdefault(hashlib.sha256(direction(slice(n, n + 1)).data).digest(), n)

    def _stored(self, images: Indices | slice) -> NDArray[Any]:
        return self._features[compact(self._order[images])]

    def _values(self, images: Indices) -> NDArray[Any]:
        if self._centre is not None:
            return centred(self._stored(images), self._centre)
        block, shift = self._stored(images), self._shift[images, None]
        return np.ascontiguousarray(np.ldexp(block, shift) if shift.any() else block, self._precision)

    def tiles(self, count: int) -> list[slice]:
        """Splits `count` rows into equal slices: one, or an even number so that threads finish together."""
        number = math.ceil(count * max(self.width, 1024) / TILE)
        if number > 1:
            number += number % 2
        return list(blocks(count, 1, math.ceil(count / max(number, 1))))

    def tile(self, rows: Indices, columns: Indices, source: Vectors | None = None) -> NDArray[Any]:
        """As `between`, in one product. Given one array twice, it computes only half."""
        source = source or self
        left = source._values(rows)
        right = left if rows is columns and source is self else self._values(columns)
        if self._centre is not None:
            return centred_distances(left, right)
        return _distances(left @ right.T, source._inverse_length[rows, None], self._inverse_length[columns])

    def between(self, rows: Indices, columns: Indices, source: Vectors | None = None) -> Distances:
        """Returns [rows, columns] distances. The rows are images of `source`, if that is given."""
        # Equal vectors share one column of the product, because BLAS may round each column in its own way.
        distinct, place = np.unique(self.twin[columns], return_inverse=True)
        repeats = len(distinct) < len(columns)
        if repeats:
            columns = distinct
        distances = np.empty((len(rows), len(columns)), np.float32)

        def fill(tile: tuple[slice, slice]) -> None:
            distances[tile] = self.tile(rows[tile[0]], columns[tile[1]], source)

        multiply_tiles(fill, product(self.tiles(len(rows)), self.tiles(len(columns))))
        return distances.take(place, axis=1) if repeats else distances

    def reader(self, rows: Indices, columns: Indices) -> Callable[[slice], Distances]:
        return self.between(rows, columns).__getitem__

    def paired(self, first: Indices, second: Indices) -> Distances:
        """Returns the distance from `first[i]` to `second[i]`, for each i."""
        distances = np.empty(len(first), np.float32)

        def fill(pairs: slice) -> None:
            left, right = self._values(first[pairs]), self._values(second[pairs])
            if self._centre is None:
                scales = self._inverse_length[first[pairs]], self._inverse_length[second[pairs]]
                distances[pairs] = _distances(np.vecdot(left, right), *scales)
            else:
                distances[pairs] = np.square(left - right).sum(axis=1)

        list(in_threads(fill, list(blocks(len(first), self.width, IN_CACHE)), chunk=4))
        return distances


def unit_length(features: NDArray[Any]) -> Features:
    """Returns a float32 copy whose rows have length 1. No row may be all zeros."""
    unit = np.empty(features.shape, np.float32)
    for rows in blocks(len(features), features.shape[1], IN_CACHE):
        unit[rows] = unit_rows(features[rows])
    return unit


def _distances(products: NDArray[Any], left_scale: NDArray[Any], right_scale: NDArray[Any]) -> NDArray[Any]:
    """2 - 2 cos, in place."""
    products *= -2 * left_scale
    products *= right_scale
    products += 2
    return products.clip(0, 4, out=products)


def _refuse_faults(peaks: NDArray[Any], start: int, name: Callable[[int], str]) -> None:
    for row in np.flatnonzero(~np.isfinite(peaks) | (peaks == 0))[:1].tolist():
        if peaks[row] == 0:
            fault = "is all zeros, so it has no direction. Check that the image was embedded"
        else:
            fault = "holds NaN or infinity. Check for diverged training or an overflow in fp16"
        raise UserError(f"the feature of {name(start + row)} {fault}.")
