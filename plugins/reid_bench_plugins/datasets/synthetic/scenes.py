"""Each camera's own backdrop, painted once. A picture shows a narrow slice of it."""

from collections.abc import Callable
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

HEIGHT, WIDTH, HORIZON = 160, 1280, 96
Colour = tuple[float, float, float]


class _Scene:
    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self.pixels = np.zeros((HEIGHT, WIDTH, 3), np.uint8)

    def box(self, x: int, y: int, width: int, height: int, colour: Colour, vary: float = 0) -> None:
        cv2.rectangle(self.pixels, (x, y), (x + width - 1, y + height - 1), self._near(colour, vary), -1)

    def tiles(self, top: int, bottom: int, width: int, height: int, colour: Colour, joint: Colour) -> None:
        self.box(0, top, WIDTH, bottom - top, joint)
        for row, y in enumerate(range(top, bottom, height)):
            for x in range(-(row % 2) * width // 2, WIDTH, width):
                self.box(x, y, width - 1, min(height - 1, bottom - y), colour, 0.05)

    def foliage(self, x: int, y: int, radius: int, colour: Colour) -> None:
        for dx, dy in self.rng.normal(0, radius / 2, (5 * radius, 2)).astype(int).tolist():
            cv2.circle(self.pixels, (x + dx, y + dy), 3, self._near(colour, 0.16), -1, cv2.LINE_AA)

    def places(self, gap: int) -> list[int]:
        return [x + int(self.rng.integers(gap // 3)) for x in range(0, WIDTH, gap)]

    def _near(self, colour: Colour, vary: float) -> list[float]:
        gain = self.rng.normal(1, vary)
        return [channel * gain for channel in colour]


def _street(scene: _Scene) -> None:
    scene.tiles(0, HORIZON, 12, 5, (166, 122, 104), (172, 150, 136))
    scene.tiles(HORIZON, HEIGHT, 30, 11, (160, 158, 152), (136, 134, 130))
    scene.box(0, HORIZON - 10, WIDTH, 10, (128, 124, 118))
    for x in scene.places(110):
        scene.box(x, 16, 44, 54, (214, 210, 200))
        for pane in (3, 23):
            scene.box(x + pane, 19, 18, 48, (96, 120, 138), 0.2)
    for x in scene.places(270):
        scene.box(x, 74, 18, 32, (66, 96, 84), 0.2)  # a bin
        scene.box(x - 1, 72, 20, 4, (48, 54, 54))
        scene.box(x + 120, 0, 4, 112, (74, 78, 84))  # a lamp post


def _park(scene: _Scene) -> None:
    scene.box(0, 0, WIDTH, HORIZON, (186, 208, 226))
    scene.box(0, 70, WIDTH, 50, (122, 150, 92))
    scene.box(0, 116, WIDTH, HEIGHT, (190, 176, 150))
    for x in scene.places(24):
        scene.foliage(x, 66, 13, (96, 128, 84))
    for x in scene.places(130):
        scene.box(x, 20, 8, 78, (100, 80, 62), 0.1)
        scene.foliage(x + 4, 16, 32, (84, 122, 68))
    for x in scene.places(300):  # benches
        for y in (84, 90, 97):
            scene.box(x, y, 56, 4, (138, 98, 64))
        for leg in (4, 49):
            scene.box(x + leg, 84, 3, 28, (60, 60, 62))


def _corridor(scene: _Scene) -> None:
    scene.box(0, 0, WIDTH, HORIZON, (112,) * 3)
    scene.box(0, 62, WIDTH, 34, (92,) * 3)
    scene.tiles(HORIZON + 4, HEIGHT, 36, 14, (100,) * 3, (80,) * 3)
    scene.box(0, HORIZON, WIDTH, 4, (58,) * 3)
    for x in scene.places(150):  # doors and notices
        scene.box(x, 10, 46, 90, (132,) * 3)
        scene.box(x + 3, 13, 40, 87, (76,) * 3, 0.2)
        scene.box(x + 34, 56, 6, 2, (190,) * 3)
        scene.box(x + 66, 26, 20, 24, (146,) * 3, 0.15)


def _yard(scene: _Scene) -> None:
    scene.box(0, 0, WIDTH, HORIZON, (38,) * 3)
    scene.tiles(HORIZON, HEIGHT, 14, 7, (88,) * 3, (74,) * 3)
    for x in range(0, WIDTH, 9):  # a fence
        scene.box(x, 40, 8, HORIZON - 40, (68,) * 3, 0.08)
    for x in scene.places(190):  # leaves are bright in near infrared
        scene.foliage(x, 78, 18, (122,) * 3)
        scene.box(x + 70, 80, 26, 24, (98,) * 3, 0.2)
        scene.box(x + 120, 0, 4, 106, (104,) * 3)


_PAINTERS: dict[str, Callable[[_Scene], None]] = {
    "street": _street,
    "park": _park,
    "corridor": _corridor,
    "yard": _yard,
}


@cache
def backdrop(camera: str) -> NDArray[np.float32]:
    """RGB [HEIGHT,WIDTH,3] in 0..1, mottled and a little out of focus."""
    scene = _Scene(list(_PAINTERS).index(camera))
    _PAINTERS[camera](scene)
    mottle = cv2.resize(scene.rng.normal(1, 0.04, (HEIGHT // 6, WIDTH // 12)), (WIDTH, HEIGHT))
    return np.asarray(cv2.GaussianBlur(scene.pixels * mottle[..., None] / 255, (0, 0), 0.8), np.float32)
