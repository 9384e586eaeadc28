"""What the evaluator gives and run records keep."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Condition = str  # how a model was scored: a built-in condition, or `reranked-NAME`, perhaps `mirrored`
CONDITIONS = (
    "plain", "reranked", "oracle-attributes", "mirrored", "mirrored-reranked", "mirrored-oracle-attributes"
)  # fmt: skip
RANKS = (1, 5, 10, 20)
METRICS = ("rank1", "rank5", "rank10", "rank20", "mAP", "mINP")


def mirrored(condition: Condition) -> Condition:
    """The same condition with flip averaging."""
    return "mirrored" if condition == "plain" else f"mirrored-{condition}"


def is_mirrored(condition: Condition) -> bool:
    return condition.startswith("mirrored")


def reranked(name: str) -> Condition:
    """The condition of the re-ranker that a config lists under this name."""
    return f"reranked-{name}"


def is_retested(condition: Condition) -> bool:
    """Whether it scores other pictures than the run's own test images: another dataset's, or corrupted."""
    return condition.startswith(("on-", "corrupted"))


def in_table_order(conditions: Iterable[Condition]) -> list[Condition]:
    """Returns each once, in the order of `CONDITIONS`. Users' re-rankers follow the built-in one."""

    def position(condition: Condition) -> tuple[int, str]:
        if condition in CONDITIONS:
            return CONDITIONS.index(condition), ""
        return CONDITIONS.index("mirrored-reranked" if is_mirrored(condition) else "reranked"), condition

    return sorted(set(conditions), key=position)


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
