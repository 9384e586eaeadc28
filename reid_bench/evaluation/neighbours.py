"""Each image's nearest neighbours among the queries and the gallery of a draw."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from reid_bench.contracts import Draw, Indices
from reid_bench.evaluation.blocks import IN_CACHE, IN_MEMORY, Distances, blocks
from reid_bench.evaluation.nearest import smallest
from reid_bench.evaluation.table import MOST_IMAGES, Table
from reid_bench.evaluation.vectors import Vectors


@dataclass(frozen=True)
class Neighbours:
    nearest: Indices  # [images, top], closest first
    distances: Distances  # [images, top]
    farthest: Distances  # [images]: the distance to the farthest image


class Neighbourhood:
    """Keeps what draws have in common: their distances if those fit, and the search within a shared side."""

    def __init__(self, vectors: Vectors, draws: Sequence[Draw], top: int) -> None:
        images = np.unique(np.concatenate([side for draw in draws for side in (draw.queries, draw.gallery)]))
        stored = len(images) <= MOST_IMAGES
        self.source = Table(vectors, images) if stored else vectors
        self._entries = IN_CACHE if stored else IN_MEMORY
        self._twin, self._top = vectors.twin, top
        self._within: dict[bytes, Neighbours] = {}

    def distances(self, rows: Indices, columns: Indices) -> Iterator[tuple[slice, Distances]]:
        for part in blocks(len(rows), len(columns), self._entries):
            yield part, self.source.between(rows[part], columns)

    def of(self, draw: Draw) -> Neighbours:
        """Images are numbered through the queries and then the gallery."""
        sides = (draw.queries, draw.gallery)
        keys = [side.tobytes() for side in sides]
        self._within = {
            key: self._within.get(key) or self._search(side, side)
            for key, side in zip(keys, sides, strict=True)
        }
        offset = len(draw.queries)
        upper = self._merge(self._within[keys[0]], self._search(*sides), offset)
        lower = self._merge(self._search(*sides[::-1]), self._within[keys[1]], offset)
        # Equal vectors get equal neighbours, however their rows were rounded.
        _, first, place = np.unique(self._twin[np.concatenate(sides)], return_index=True, return_inverse=True)
        return _stack([upper, lower], first[place])

    def _search(self, rows: Indices, columns: Indices) -> Neighbours:
        found = [
            Neighbours(*smallest(block, self._top), block.max(axis=1))
            for _, block in self.distances(rows, columns)
        ]
        return _stack(found, slice(None))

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
