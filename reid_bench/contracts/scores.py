"""What the evaluator gives and run records keep."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

Condition = Literal[
    "plain", "reranked", "oracle-attributes", "mirrored", "mirrored-reranked", "mirrored-oracle-attributes"
]
CONDITIONS: tuple[Condition, ...] = get_args(Condition)
MIRRORED = CONDITIONS[3:]  # the first three with flip averaging. They are shown apart, and rank nothing
RANKS = (1, 5, 10, 20)
METRICS = ("rank1", "rank5", "rank10", "rank20", "mAP", "mINP")


def mirrored(condition: Condition) -> Condition:
    """The same condition with flip averaging."""
    return MIRRORED[CONDITIONS.index(condition)]


@dataclass(frozen=True)
class QueryScores:
    """One protocol's outcome: an entry for each query of each draw that has a match left."""

    draw: NDArray[np.int32]
    query: NDArray[np.int32]  # position in the test samples
    rank: NDArray[np.int32]  # 1-based place of the first match, in the protocol's kind of CMC
    ap: NDArray[np.float32]
    inp: NDArray[np.float32]

    def weights(self) -> NDArray[np.float64]:
        """Each entry's share of a score: draws count equally, and so do the queries within one."""
        counts = np.bincount(self.draw)
        shares: NDArray[np.float64] = 1.0 / (counts[self.draw] * np.count_nonzero(counts))
        return shares

    def values(self) -> NDArray[np.float64]:
        """[metric, entry] in percent, in the order of `METRICS`."""
        return 100.0 * np.array([*(self.rank <= rank for rank in RANKS), self.ap, self.inp], np.float64)

    def metrics(self) -> dict[str, float]:
        means = (self.values() * self.weights()).sum(axis=1)
        return dict(zip(METRICS, means.round(10).tolist(), strict=True))
