"""Each image's nearest neighbours among the queries and the gallery of a draw."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from reid_bench.contracts import Draw, Indices
from reid_bench.evaluation.blocks import IN_CACHE, Distances, each_block
from reid_bench.evaluation.distance_matrix import MOST_IMAGES, DistanceMatrix
from reid_bench.evaluation.nearest import smallest
from reid_bench.evaluation.vectors import Vectors


@dataclass(frozen=True)
class Neighbours:
    nearest: Indices  # [images, top], closest first
    distances: Distances  # [images, top]
    farthest: Distances  # [images]: the distance to the farthest image


class Neighbourhood:
    """Finds nearest neighbours, and reuses work between draws.

    It keeps all distances if they fit in memory, and the search among queries or gallery images that the next
    draw shares.
    """

    def __init__(self, vectors: Vectors, draws: Sequence[Draw], top: int) -> None:
        images = np.concatenate([side for draw in draws for side in (draw.queries, draw.gallery)])
        self.source = DistanceMatrix(vectors, images) if len(np.unique(images)) <= MOST_IMAGES else vectors
        self._twin, self._top = vectors.twin, top
        self._within: dict[bytes, Neighbours] = {}

    def each_block[T](
        self, work: Callable[[slice, Distances], T], rows: Indices, columns: Indices
    ) -> Iterator[T]:
        return each_block(work, self.source.reader, rows, columns, IN_CACHE)

    def of(self, draw: Draw) -> Neighbours:
        """Returns each image's neighbours. The queries are numbered first, then the gallery."""
        sides = (draw.queries, draw.gallery)
        keys = [side.tobytes() for side in sides]
        self._within = {
            key: self._within.get(key) or self._search(side, side)
            for key, side in zip(keys, sides, strict=True)
        }
        offset = len(draw.queries)
        upper = self._merge(self._within[keys[0]], self._search(draw.queries, draw.gallery), offset)
        lower = self._merge(self._search(draw.gallery, draw.queries), self._within[keys[1]], offset)
        # Equal vectors get equal neighbours, however their rows were rounded.
        _, first, place = np.unique(self._twin[np.concatenate(sides)], return_index=True, return_inverse=True)
        return _stack([upper, lower], first[place])

    def _search(self, rows: Indices, columns: Indices) -> Neighbours:
        def search(_: slice, block: Distances) -> Neighbours:
            return Neighbours(*smallest(block, self._top), block.max(axis=1))

        return _stack(list(self.each_block(search, rows, columns)), slice(None))

    def _merge(self, queries: Neighbours, gallery: Neighbours, offset: int) -> Neighbours:
        columns, distances = smallest(np.hstack([queries.distances, gallery.distances]), self._top)
        nearest = np.take_along_axis(np.hstack([queries.nearest, gallery.nearest + offset]), columns, axis=1)
        return Neighbours(nearest, distances, np.maximum(queries.farthest, gallery.farthest))


def _stack(parts: Sequence[Neighbours], rows: Indices | slice) -> Neighbours:
    return Neighbours(
        np.concatenate([part.nearest for part in parts])[rows],
        np.concatenate([part.distances for part in parts])[rows],
        np.concatenate([part.farthest for part in parts])[rows],
    )
