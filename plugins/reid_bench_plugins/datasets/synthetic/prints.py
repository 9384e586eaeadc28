"""Patterns on cloth, as functions of the position on a garment."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Grid = NDArray[np.float32 | np.float64]

# x runs across from the spine and y down from the garment's top, both in repeats of the pattern.
_MOTIFS: dict[str, Callable[[Grid, Grid], NDArray[np.bool_]]] = {
    "hoops": lambda x, y: y % 1 < 0.5,
    "stripes": lambda x, y: x % 1 < 0.5,
    "checks": lambda x, y: (x % 1.4 < 0.7) ^ (y % 1.4 < 0.7),
    "grid": lambda x, y: (x % 1 < 0.25) | (y % 1 < 0.25),
    "dots": lambda x, y: (x % 1 - 0.5) ** 2 + (y % 1 - 0.5) ** 2 < 0.1,
    "chevrons": lambda x, y: (y + abs(x)) / 1.4 % 1 < 0.5,
    "band": lambda x, y: abs(y - 2.2) < 0.6,
    "yoke": lambda x, y: y < 1.8,
    "panel": lambda x, y: abs(x) < 0.55,
    "emblem": lambda x, y: abs(x**2 + (y - 2.1) ** 2 - 0.55) < 0.45,
}


@dataclass(frozen=True)
class Print:
    motif: str | None
    repeat: float

    def inked(self, x: Grid, y: Grid) -> NDArray[np.bool_]:
        return _MOTIFS[self.motif](x / self.repeat, y / self.repeat) if self.motif else np.zeros(1, bool)


FOR_TOPS = tuple(_MOTIFS)
FOR_BOTTOMS = ("hoops", "stripes", "checks", "grid", "dots")


def pick_print(rng: np.random.Generator, motifs: tuple[str, ...], plain: float) -> Print:
    return Print(None if rng.random() < plain else str(rng.choice(motifs)), rng.uniform(4, 9))
