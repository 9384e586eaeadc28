"""Distances between all pairs of some images, computed once."""

import numpy as np

from reid_bench.contracts import Indices
from reid_bench.evaluation.blocks import IN_CACHE, Distances, blocks
from reid_bench.evaluation.vectors import TILE, Vectors, from_cosines

MOST_IMAGES = 16_384  # which take 1 GiB


class Table:
    """Answers as `Vectors` does, from memory. Only one half of the symmetric product is computed."""

    def __init__(self, vectors: Vectors, images: Indices) -> None:
        distinct = np.unique(vectors.twin[images])
        self._place = np.searchsorted(distinct, vectors.twin)
        self._table = np.empty((len(distinct), len(distinct)), np.float32)
        tiles = list(blocks(len(distinct), max(vectors.width, 1024), TILE))
        for number, down in enumerate(tiles):
            left = vectors.unit(distinct[down])
            self._table[down, down] = from_cosines(left @ left.T)
            for across in tiles[:number]:
                tile = from_cosines(left @ vectors.unit(distinct[across]).T)
                self._table[down, across], self._table[across, down] = tile, tile.T
        np.fill_diagonal(self._table, 0)

    def between(self, rows: Indices, columns: Indices) -> Distances:
        rows, columns = self._place[rows], self._place[columns]
        distances = np.empty((len(rows), len(columns)), np.float32)
        for part in blocks(len(rows), len(self._table), IN_CACHE):
            self._table[rows[part]].take(columns, axis=1, out=distances[part], mode="clip")
        return distances

    def paired(self, first: Indices, second: Indices) -> Distances:
        return self._table[self._place[first], self._place[second]]
