"""CMC rank, AP and INP of each query, without an argsort.

The bits of a non-negative float sort as the float does, and its sign bit is free. So each distance becomes an
integer key whose lowest bit says "true match", and once the keys are sorted the odd ones are the matches.
Only a row in which a match ties with a non-match is sorted again, on keys that also hold the column.
Negative distances have no free bit, so they take those wider keys at once.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from reid_bench.contracts import Indices, Protocol
from reid_bench.evaluation.blocks import IN_CACHE, Distances, blocks
from reid_bench.evaluation.labels import Labels
from reid_bench.evaluation.sort_keys import signed_keys, unsigned_keys

Outcomes = NDArray[np.float64]  # [queries, 3]: rank, AP, INP. All 0 for a query with no match left
LAST = np.uint32(0xFFFF_FFFE)  # the key of a dropped image: after every distance, and no match


class Scorer:
    """Scores queries against one gallery."""

    def __init__(self, labels: Labels, protocol: Protocol, gallery: Indices) -> None:
        self._labels, self._protocol, self._gallery = labels, protocol, gallery
        self._owners = None  # [people, gallery]
        if protocol.cmc == "identities" and len(gallery):
            person = np.unique(labels.person[gallery], return_inverse=True)[1]
            self._owners = sparse.csr_array((np.ones(len(person), bool), (person, np.arange(len(person)))))

    def __call__(self, queries: Indices, distances: Distances) -> Outcomes:
        outcomes, distances = np.zeros((len(queries), 3)), np.asarray(distances, np.float32)
        columns = np.arange(len(self._gallery), dtype=np.uint64) << 1
        parts = list(blocks(len(queries), len(self._gallery), IN_CACHE))
        # Reused, because fresh pages for every block cost as much as the sort.
        scratch = np.empty((2, parts[0].stop if parts else 0, len(self._gallery)), np.uint32)
        for rows in parts:
            keys, spare = scratch[:, : rows.stop - rows.start]
            tags = self._tags(queries[rows], spare)
            if (bits := unsigned_keys(distances[rows])) is None:
                wide = np.where(tags == LAST, LAST, signed_keys(distances[rows])).astype(np.uint64)
                outcomes[rows] = self._read((wide << 32) | columns | (tags & 1), wide)[0]
                continue
            np.left_shift(bits, 1, out=keys)
            keys |= tags
            outcomes[rows], tied = self._read(keys, spare)
            if len(tied):
                wide = keys[tied].astype(np.uint64)
                outcomes[rows][tied] = self._read((wide >> 1 << 32) | columns | (wide & 1), wide)[0]
        return outcomes

    def _tags(self, queries: Indices, out: NDArray[np.uint32]) -> NDArray[np.uint32]:
        """1 for a match and `LAST` for a dropped image, worked out once per person and camera."""
        _, first, place = np.unique(self._labels.view[queries], return_index=True, return_inverse=True)
        tags = self._labels.same_person(queries[first], self._gallery).astype(np.uint32)
        tags[self._labels.dropped(self._protocol, queries[first], self._gallery)] = LAST
        return tags.take(place, axis=0, out=out, mode="wrap")

    def _read(self, keys: NDArray[Any], spare: NDArray[Any]) -> tuple[Outcomes, Indices]:
        """The outcomes, and the rows in which a match ties with a non-match."""
        spare[:] = keys
        spare.sort(axis=1)
        ordered = spare.ravel()
        found = np.flatnonzero((ordered.astype(np.uint8) & 1).view(bool))
        bounds = np.searchsorted(found, np.arange(len(keys) + 1) * keys.shape[1])
        scored = np.flatnonzero(np.diff(bounds))
        first, count = bounds[scored], np.diff(bounds)[scored]
        row = np.repeat(scored, count)
        place = found - row * keys.shape[1] + 1  # r_i
        precision = (np.arange(1, len(found) + 1) - np.repeat(first, count)) / place  # i / r_i

        outcomes = np.zeros((len(keys), 3))
        outcomes[scored, 0] = place[first]
        outcomes[scored, 1] = np.add.reduceat(precision, first) / count
        outcomes[scored, 2] = precision[first + count - 1]
        if self._owners is not None:
            late = place[first] > 2  # before the third place, images and people count alike
            ahead = keys[scored[late]] < ordered[found[first[late]], None]
            outcomes[scored[late], 0] = (self._owners @ ahead.T).sum(axis=0, dtype=np.int32) + 1
        return outcomes, np.unique(row[ordered[found - 1] == ordered[found] - 1])
