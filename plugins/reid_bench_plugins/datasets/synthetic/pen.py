"""Draws solids, turned about the vertical, as a map of surfaces and a map of their shading.

A point is (x, y, z): sideways, down from the crown, and the way that the person faces.
"""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from reid_bench_plugins.datasets.synthetic.prints import Print
from reid_bench_plugins.datasets.synthetic.surfaces import Surface

HEIGHT, WIDTH = 256, 128  # twice the picture's, which smooths the edges
QUARTER = math.pi / 2
_ARC = [(math.cos(angle), math.sin(angle)) for angle in np.linspace(0, math.pi, 6)]

Point = tuple[float, float, float]
Ring = tuple[float, float, float]  # level, half width, half depth


class Pen:
    def __init__(self, yaw: float, scale: float, crown: tuple[float, float], lean: float = 0) -> None:
        self.yaw, self.scale, self.crown, self.lean = yaw, scale, crown, lean
        self.cos, self.sin = math.cos(yaw), math.sin(yaw)
        self.surfaces = np.zeros((HEIGHT, WIDTH), np.uint8)
        self.shade = np.full((HEIGHT, WIDTH), 255, np.uint8)

    def nearness(self, x: float, z: float) -> float:
        return z * self.cos - x * self.sin

    def fill(self, outline: Sequence[tuple[float, float]], surface: Surface, rim: bool = True) -> None:
        (left, top), scale, lean = self.crown, self.scale, self.lean
        corners = [(left + (x + lean * (y - 50)) * scale, top + y * scale) for x, y in outline]
        polygon = [(np.array(corners) * 16).astype(np.int32)]
        cv2.fillPoly(self.surfaces, polygon, (int(surface),), shift=4)
        if rim:
            cv2.fillPoly(self.shade, polygon, (255,), shift=4)
            cv2.polylines(self.shade, polygon, True, (150,), shift=4)

    def limb(
        self, start: Point, end: Point, radii: tuple[float, float], surface: Surface, cut: bool = False
    ) -> None:
        """A tapered capsule, with a flat far end if `cut`."""
        (ax, ay), (bx, by) = ((x * self.cos + z * self.sin, y) for x, y, z in (start, end))
        angle = math.atan2(by - ay, bx - ax)
        outline = []
        for x, y, radius, bulge in ((ax, ay, -radii[0], 1), (bx, by, radii[1], 0.2 if cut else 1)):
            dx, dy = radius * math.cos(angle), radius * math.sin(angle)
            outline += [(x + dy * c + dx * s * bulge, y - dx * c + dy * s * bulge) for c, s in _ARC]
        self.fill(outline, surface)

    def solid(self, rings: Sequence[Ring], surface: Surface, x: float = 0, z: float = 0) -> None:
        """A stack of ellipses around the vertical through (x, z)."""
        self.fill(self._outline(rings, -1, 1, x * self.cos + z * self.sin), surface)

    def patch(
        self,
        rings: Sequence[Ring],
        surface: Surface,
        levels: tuple[float, float],
        bearing: float = 0,
        spread: float | None = None,
        z: float = 0,
    ) -> None:
        """Paints a solid between two levels: all around, or within `spread` of a bearing (0 is its front)."""
        middle = math.remainder(bearing + self.yaw, math.tau)
        low, high = -QUARTER, QUARTER
        if spread is not None:
            low, high = max(middle - spread, low), min(middle + spread, high)
        if low < high:
            inner = [ring for ring in rings if levels[0] < ring[0] < levels[1]]
            rings = [ring_at(rings, levels[0]), *inner, ring_at(rings, levels[1])]
            self.fill(self._outline(rings, math.sin(low), math.sin(high), z * self.sin), surface, rim=False)

    def stamp(self, pattern: Print, ground: Surface, ink: Surface, level: float) -> None:
        """Prints on all that shows of a garment whose top is at `level`."""
        x = (np.arange(WIDTH, dtype=np.float32)[None] - self.crown[0]) / self.scale - 2 * self.sin
        y = (np.arange(HEIGHT, dtype=np.float32)[:, None] - self.crown[1]) / self.scale - level
        self.surfaces[(self.surfaces == int(ground)) & pattern.inked(x, y)] = ink

    def _outline(
        self, rings: Sequence[Ring], low: float, high: float, axis: float
    ) -> list[tuple[float, float]]:
        spans = [(y, math.hypot(width * self.cos, depth * self.sin)) for y, width, depth in rings]
        return [(axis + low * r, y) for y, r in spans] + [(axis + high * r, y) for y, r in reversed(spans)]


def ring_at(rings: Sequence[Ring], level: float) -> Ring:
    below = next((i for i in range(1, len(rings)) if rings[i][0] >= level), len(rings) - 1)
    (y0, w0, d0), (y1, w1, d1) = rings[below - 1], rings[below]
    share = min(max((level - y0) / (y1 - y0), 0), 1)
    return level, w0 + share * (w1 - w0), d0 + share * (d1 - d0)
