"""Who a person is. Lengths are in hundredths of their height, and levels count down from the crown."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reid_bench_plugins.datasets.synthetic.prints import FOR_BOTTOMS, FOR_TOPS, Print, pick_print
from reid_bench_plugins.datasets.synthetic.surfaces import palette


class Attributes(NamedTuple):
    """The eight of DAEMCL, section 4.1."""

    female: bool
    glasses: bool
    short_sleeves: bool
    long_hair: bool
    short_bottoms: bool
    skirt: bool
    satchel: bool
    backpack: bool


@dataclass(frozen=True)
class Person:
    attributes: Attributes
    colours: NDArray[np.float64]
    girth: float  # 1 is average
    head: float  # 1 is average
    hip: float  # level
    hem: float  # level at which the top ends
    length: float  # of trousers or skirt among those of their kind, 0 to 1
    flare: float  # 0 for tight trousers or a straight skirt, up to 1
    hair: float  # thickness
    boots: float  # height
    bag: float  # 1 is average
    side: int  # -1 or 1: where a satchel hangs
    hat: str
    neck: str
    beard: bool
    top_print: Print
    bottom_print: Print

    @property
    def cuff(self) -> float:
        """The level at which trousers or skirt end."""
        return 65 + 10 * self.length if self.attributes.short_bottoms else 87 + 8 * self.length


def invent(rng: np.random.Generator) -> Person:
    def chance(probability: float) -> bool:
        return rng.random() < probability

    female = chance(0.5)
    attributes = Attributes(
        female=female,
        glasses=chance(0.35),
        short_sleeves=chance(0.5),
        long_hair=chance(0.7 if female else 0.1),
        short_bottoms=chance(0.45),
        skirt=chance(0.55 if female else 0),
        satchel=chance(0.35),
        backpack=chance(0.35),
    )
    hip = rng.uniform(47, 56)
    return Person(
        attributes,
        palette(rng),
        girth=rng.uniform(0.8, 1.45),
        head=rng.uniform(0.95, 1.12),
        hip=hip,
        hem=hip
        + rng.choice([-7, -1, 3] if attributes.skirt or attributes.short_bottoms else [-7, -1, 3, 16]),
        length=rng.random(),
        flare=rng.random(),
        hair=rng.uniform(0.3, 1.9),
        boots=int(rng.choice([0, 0, 4, 12])),
        bag=rng.uniform(0.85, 1.25),
        side=int(rng.choice([-1, 1])),
        hat=rng.choice(["none", "cap", "beanie", "brim"], p=[0.58, 0.14, 0.14, 0.14]),
        neck=rng.choice(["round", "open", "scarf", "collar"]),
        beard=not female and chance(0.35),
        top_print=pick_print(rng, FOR_TOPS, plain=0.25),
        bottom_print=pick_print(rng, FOR_BOTTOMS, plain=0.75),
    )
