"""A dressed person in mid-stride, painted from the farthest part to the nearest."""

import math
from collections.abc import Callable
from functools import partial

from reid_bench_plugins.datasets.synthetic.bags import draw_backpack, draw_satchel, draw_straps
from reid_bench_plugins.datasets.synthetic.head import draw_head, draw_long_hair
from reid_bench_plugins.datasets.synthetic.pen import Pen, Point, Ring, ring_at
from reid_bench_plugins.datasets.synthetic.people import Person
from reid_bench_plugins.datasets.synthetic.surfaces import Surface


def draw_person(pen: Pen, person: Person, stride: float, bend: float) -> None:
    """`stride` (-1..1) is how far the left leg leads; `bend` (radians) is that of the elbows."""
    torso, has = _torso(person), person.attributes
    shoulder, waist = torso[2][1], max(torso[4][1], torso[5][1])
    layers: list[tuple[float, Callable[[], None]]] = [(0, partial(_draw_trunk, pen, person, torso, stride))]
    for side in (-1, 1):
        arm = partial(
            _draw_arm, pen, person, side * (shoulder - 0.8), side * (waist + 2), side * stride, bend
        )
        layers.append((pen.nearness(side * shoulder, 0) + 3 * abs(pen.cos), arm))
    if has.long_hair:
        layers.append((pen.nearness(0, -12), partial(draw_long_hair, pen, person)))
    if has.backpack:
        layers.append((pen.nearness(0, -10), partial(draw_backpack, pen, person, torso)))
    if has.satchel:
        layers.append((pen.nearness(person.side * waist, 0) + 8, partial(draw_satchel, pen, person, waist)))
    for _, draw in sorted(layers, key=lambda layer: layer[0]):
        draw()
    pen.stamp(person.top_print, Surface.TOP, Surface.TOP_PRINT, 17)
    pen.stamp(person.bottom_print, Surface.BOTTOM, Surface.BOTTOM_PRINT, person.hip)


def _torso(person: Person) -> list[Ring]:
    girth, hip = person.girth, person.hip
    shoulder, chest, waist, hips = (9, 6.6, 6.4, 9.6) if person.attributes.female else (11.6, 6, 9, 8.8)
    shoulder *= girth**0.6
    return [
        (16.8, 3.4, 3),
        (18.8, shoulder * 0.85, 4 * girth),
        (21.5, shoulder, 5 * girth),
        (29, shoulder * 0.93, chest * girth),
        (hip - 9, waist * girth**1.15, 5 * girth**1.5),
        (hip + 1, hips * girth**0.9, 6.2 * girth),
        (hip + 18, (hips + 2.5) * girth**0.9, 8 * girth),
    ]


def _draw_trunk(pen: Pen, person: Person, torso: list[Ring], stride: float) -> None:
    hip, (_, width, depth) = person.hip, torso[5]
    for side in sorted((-1, 1), key=lambda side: pen.nearness(side, 0)):
        _draw_leg(pen, person, side * width * 0.48, side * stride)
    pen.patch(torso, Surface.BOTTOM, (hip - 9, hip + 4))
    if person.attributes.skirt:
        wider = 1.5 + 7 * person.flare
        end = (person.cuff, width + wider, depth + wider + (person.cuff - hip) * 0.14 * abs(stride))
        pen.solid(
            [ring_at(torso, hip - 7), torso[5], end, (end[0] + 1, end[1] / 2, end[2] / 2)], Surface.BOTTOM
        )
    pen.solid([*(ring for ring in torso if ring[0] < person.hem), ring_at(torso, person.hem)], Surface.TOP)
    pen.limb((0, 13, 0), (0, 16.8, 0.5), (2.4, 2.6), Surface.FACE)
    if person.neck == "open":
        for level, spread in ((21, 0.42), (23, 0.28), (25, 0.13)):
            pen.patch(torso, Surface.FACE, (17, level), 0, spread)
    elif person.neck == "scarf":
        pen.solid([(14.5, 4.4, 4.4), (17, 6.2, 5.8), (20, 5, 5)], Surface.TRIM)
        pen.patch(torso, Surface.TRIM, (19, 37), 0.25, 0.2)
    elif person.neck == "collar":
        pen.solid([(15.8, 3.4, 3.4), (18.8, 5.6, 4.6)], Surface.TOP_PRINT)
        pen.patch(torso, Surface.TOP_PRINT, (18, person.hem), 0, 0.05)
    draw_straps(pen, person, torso)
    draw_head(pen, person)


def _draw_leg(pen: Pen, person: Person, x: float, lead: float) -> None:
    girth, length = person.girth**0.85, (96 - person.hip) / 2
    hip = (x, person.hip + 1, 0)
    knee = _swing(hip, length - 1, 0.34 * lead + 0.05, x)
    ankle = _swing(knee, length, 0.3 * lead - 0.05 - 0.3 * max(-lead, 0), x * 0.9)
    pen.limb(knee, ankle, (3.1 * girth, 1.7), Surface.SKIN)
    pen.limb(hip, knee, (4.2 * girth, 3 * girth), Surface.SKIN)
    if not person.attributes.skirt:
        radius = 3 * girth + 0.4 + 1.5 * person.flare
        end = _at_level(hip, knee, person.cuff) if person.cuff <= knee[1] else knee
        if person.cuff > knee[1]:
            cuff = _at_level(knee, ankle, person.cuff)
            pen.limb(knee, cuff, (radius, radius - 1.4 + 1.6 * person.flare), Surface.BOTTOM, cut=True)
        pen.limb(hip, end, (4.7 * girth, radius + 0.2), Surface.BOTTOM, cut=True)
    if person.boots:
        pen.limb(ankle, _at_level(knee, ankle, ankle[1] - person.boots), (2.2, 3), Surface.SHOES, cut=True)
    heel, toe = (
        (ankle[0], ankle[1] + 1.2, ankle[2] - 0.5),
        (ankle[0] * 1.25, ankle[1] + 2.6 - lead, ankle[2] + 6),
    )
    pen.limb(heel, toe, (2.4, 2), Surface.SHOES)


def _draw_arm(pen: Pen, person: Person, x: float, clear: float, lag: float, bend: float) -> None:
    radius = (2.3 if person.attributes.female else 2.7) * person.girth**0.7
    shoulder, out = (x, 22, 0), math.copysign(max(abs(x) + 2.5, abs(clear)), x)
    elbow = _swing(shoulder, 15.5, -0.35 * lag - 0.08, out)
    wrist = _swing(elbow, 13.5, -0.35 * lag + bend, out * (1.12 - 0.3 * bend))
    pen.limb(wrist, _swing(wrist, 3.2, -0.35 * lag + bend, wrist[0]), (1.7, 1.8), Surface.SKIN)
    if person.attributes.short_sleeves:
        pen.limb(shoulder, elbow, (radius, radius * 0.9), Surface.SKIN)
        pen.limb(elbow, wrist, (radius * 0.9, 1.6), Surface.SKIN)
        pen.limb(
            shoulder, _at_level(shoulder, elbow, 29), (radius + 0.6, radius + 0.7), Surface.TOP, cut=True
        )
    else:
        pen.limb(elbow, wrist, (radius + 0.5, radius - 0.1), Surface.TOP, cut=True)
        pen.limb(shoulder, elbow, (radius + 0.7, radius + 0.5), Surface.TOP)


def _swing(joint: Point, length: float, angle: float, x: float) -> Point:
    """The next joint of a limb that hangs `angle` ahead of the vertical."""
    return x, joint[1] + length * math.cos(angle), joint[2] + length * math.sin(angle)


def _at_level(upper: Point, lower: Point, level: float) -> Point:
    share = min((level - upper[1]) / (lower[1] - upper[1]), 1)
    x, y, z = (a + share * (b - a) for a, b in zip(upper, lower, strict=True))
    return x, y, z
