"""A head: face, glasses, hair and hat."""

from reid_bench_plugins.datasets.synthetic.pen import Pen, Ring
from reid_bench_plugins.datasets.synthetic.people import Person
from reid_bench_plugins.datasets.synthetic.surfaces import Surface

_EGG = ((0.6, 0.3), (1.6, 0.64), (3.2, 0.88), (6, 1), (9, 0.98), (12, 0.82), (14, 0.56), (15, 0.25))


def _skull(person: Person, extra: float = 0) -> list[Ring]:
    width, depth = 5.2 * person.head + extra, 5.9 * person.head + extra
    return [(y - extra * (1 - y / 8), share * width, share * depth) for y, share in _EGG]


def draw_head(pen: Pen, person: Person) -> None:
    skull, hair = _skull(person), _skull(person, person.hair)
    pen.solid(skull, Surface.FACE)
    if person.beard:
        pen.patch(skull, Surface.HAIR, (11, 15), 0, 1.4)
    pen.patch(skull, Surface.LIPS, (11.9, 12.7 if person.attributes.female else 12.1), 0, 0.36)
    for side in (-1, 1):
        if person.attributes.glasses:
            pen.patch(skull, Surface.EYES, (6.7, 7.5), side * 0.9, 0.9)
            pen.patch(skull, Surface.EYES, (6.5, 9.7), side * 0.55, 0.42)
            pen.patch(skull, Surface.LENS, (7.5, 8.7), side * 0.52, 0.2)
        else:
            pen.patch(skull, Surface.EYES, (7.6, 8.1), side * 0.42, 0.09)
    pen.patch(hair, Surface.HAIR, (hair[0][0], 4))
    for side in (-1, 1):
        pen.patch(hair, Surface.HAIR, (3, 6.3), side * 1.6, 0.6)
        pen.patch(hair, Surface.HAIR, (3, 12), side * 2.5, 0.7)
        if person.attributes.long_hair:
            pen.patch(_mane(person), Surface.HAIR, (4, 25), side * 1.5, 0.65)
    _draw_hat(pen, person)


def _mane(person: Person) -> list[Ring]:
    width = 5.4 * person.head + person.hair
    return [
        (4, width - 0.6, 5),
        (9, width + 0.4, 6),
        (18, width + 1.2, 5.5),
        (27, width + 0.6, 4.5),
        (31, 4, 2),
    ]


def draw_long_hair(pen: Pen, person: Person) -> None:
    pen.solid(_mane(person), Surface.HAIR, z=-2.5)


def _draw_hat(pen: Pen, person: Person) -> None:
    r = 5.6 * person.head + person.hair
    if person.hat == "none":
        return
    pen.solid([(-2, r * 0.35, r * 0.4), (-0.6, r * 0.75, r * 0.8), (2, r, r), (4.8, r, r + 0.5)], Surface.HAT)
    if person.hat == "cap":
        pen.solid([(3.8, r - 1, r - 1), (5.2, r - 0.5, r)], Surface.HAT, z=4)
    elif person.hat == "brim":
        pen.solid([(2.8, r + 1, r + 1), (4.4, r + 6, r + 6), (5.4, r + 6, r + 6)], Surface.HAT)
    else:
        pen.limb((0, -3, 0), (0, -2.5, 0), (2, 2), Surface.HAT)
