"""Backpacks and satchels. Their straps show when the bags themselves are hidden."""

import math

from reid_bench_plugins.datasets.synthetic.pen import Pen, Ring
from reid_bench_plugins.datasets.synthetic.people import Person
from reid_bench_plugins.datasets.synthetic.surfaces import Surface


def draw_backpack(pen: Pen, person: Person, torso: list[Ring]) -> None:
    width, depth, end = 8.6 * person.bag, 5.2 * person.bag, 20 + 25 * person.bag
    z = -torso[2][2] - depth + 0.5
    shares = ((18, 0.45), (20, 0.78), (25, 0.95), (end - 3, 1), (end, 0.8))
    rings = [(level, width * share, depth * share) for level, share in shares]
    pen.solid(rings, Surface.BAG, z=z)
    pen.patch(rings, Surface.BAG_TRIM, (end - 12, end - 4), math.pi, 0.7, z=z)
    pen.patch(rings, Surface.BAG_TRIM, (26, 26.6), math.pi, 1.2, z=z)


def draw_satchel(pen: Pen, person: Person, waist: float) -> None:
    top, size, x = person.hip - 3, 6 * person.bag, person.side * (waist + 1.5)
    shape = [
        (top, size * 0.8, size * 0.9),
        (top + 1.7 * size, size * 0.9, size),
        (top + 2 * size, size * 0.75, size * 0.85),
    ]
    pen.solid(shape, Surface.BAG, x)
    pen.solid([shape[0], (top + 0.7 * size, size * 0.85, size * 0.95)], Surface.BAG_TRIM, x)


def draw_straps(pen: Pen, person: Person, torso: list[Ring]) -> None:
    if person.attributes.backpack:
        for side in (-1, 1):
            pen.patch(torso, Surface.BAG, (18, 37), side * 0.66, 0.17)
            pen.patch(torso, Surface.BAG_TRIM, (19, 37), side * 0.66, 0.03)
    if person.attributes.satchel:
        z = math.copysign(torso[3][2] * 0.6, pen.cos)  # across the chest or the back, whichever shows
        shoulder, hip = (-person.side * 5.5, 18.6, z / 3), (person.side * torso[5][1], person.hip - 2, z)
        pen.limb(shoulder, hip, (1.1, 1.1), Surface.BAG)
