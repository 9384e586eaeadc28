"""Takes one picture: a view and a pose, a loose detection box, whatever is in the way, light and noise."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from reid_bench.contracts import Modality, Pixels
from reid_bench_plugins.datasets.synthetic import scenes
from reid_bench_plugins.datasets.synthetic.body import draw_person
from reid_bench_plugins.datasets.synthetic.pen import Pen
from reid_bench_plugins.datasets.synthetic.people import Person, invent
from reid_bench_plugins.datasets.synthetic.shots import CAMERAS, Shot
from reid_bench_plugins.datasets.synthetic.surfaces import LABELS, Surface, palette

HEIGHT, WIDTH = 128, 64
_CASTS = {"street": (1.05, 1, 0.93), "park": (0.97, 1.02, 1.04), "corridor": (1.05,), "yard": (0.92,)}
_ROWS, _COLUMNS, _ = np.ogrid[:HEIGHT, :WIDTH, :1]
_SHADOW = 1 - 0.4 * np.exp(-(((_ROWS - 121) / 5) ** 2) - ((_COLUMNS - 32) / 19) ** 2, dtype=np.float32)

Light = NDArray[np.float32]  # [HEIGHT,WIDTH,channels] in 0..1


def photograph(shot: Shot) -> tuple[Pixels, Pixels]:
    """The image (RGB, or one channel for infrared), and its mask of part labels."""
    rng = np.random.default_rng(shot.seed)
    infrared = CAMERAS[shot.camera] is Modality.INFRARED
    channels = slice(3, 4) if infrared else slice(3)
    top, left = rng.integers((scenes.HEIGHT - HEIGHT, scenes.WIDTH - WIDTH))
    light = scenes.backdrop(shot.camera)[top : top + HEIGHT, left : left + WIDTH, : 1 if infrared else 3]
    light = light * _SHADOW

    if rng.random() < 0.12:  # a stranger, farther off
        stranger = invent(rng)
        pen = _pose(stranger, rng, size=0.8, offset=rng.choice([-1, 1]) * rng.uniform(45, 65))
        light = _lay(pen, 0.85 * stranger.colours[:, channels], light, rng)
    pen, colours = _pose(shot.person, rng), shot.person.colours.copy()
    if rng.random() < 0.18:
        _obstruct(pen, rng)
        colours[Surface.OBSTACLE] = 0.25 + 0.4 * palette(rng)[Surface.OBSTACLE]
    light = _lay(pen, colours[:, channels], light, rng)

    exposure = np.array(_CASTS[shot.camera], np.float32) * 255 * rng.uniform(0.88, 1.12)
    blur, noise = (rng.uniform(0.45, 0.75), 4) if infrared else (rng.uniform(0.2, 0.55), 2)
    image = cv2.GaussianBlur(light * exposure, (3, 3), blur).reshape(light.shape)
    image = image + noise * rng.standard_normal((HEIGHT, WIDTH, 1), np.float32)
    return image.clip(0, 255).astype(np.uint8), LABELS[pen.surfaces[::2, ::2]]


def encode(pixels: Pixels, suffix: str) -> bytes:
    return cv2.imencode(suffix, pixels[..., ::-1] if pixels.ndim == 3 else pixels)[1].tobytes()


def _pose(person: Person, rng: np.random.Generator, size: float = 1, offset: float = 0) -> Pen:
    yaw = rng.normal(0, 0.75) + (math.pi if rng.random() < 0.3 else 0)
    scale = size * rng.uniform(2.12, 2.48)
    crown = (64 + offset + rng.normal(0, 5.5), 130 * size - 50 * scale + rng.normal(0, 4))
    pen = Pen(yaw, scale, crown, lean=rng.normal(0, 0.02))
    draw_person(pen, person, stride=rng.uniform(-1, 1), bend=0.1 + 1.2 * rng.random() ** 3)
    return pen


def _obstruct(pen: Pen, rng: np.random.Generator) -> None:
    """A post, a railing or a low wall in front of the person."""
    x, y = rng.choice([-1, 1]) * rng.uniform(4, 16), rng.uniform(68, 84)
    post = [(x - 2, -20, x + 2, 120)]
    railing = [*((bar + x, y, bar + x + 1.5, 120) for bar in range(-48, 49, 12)), (-50, y - 2, 50, y + 1)]
    wall = [(x / 3, y, 20 * x, 120), (x / 4, y - 3, 20 * x, y)]
    for left, top, right, bottom in (post, railing, wall)[rng.integers(3)]:
        pen.fill([(left, top), (right, top), (right, bottom), (left, bottom)], Surface.OBSTACLE)


def _lay(pen: Pen, colours: NDArray[np.float64], behind: Light, rng: np.random.Generator) -> Light:
    """Colours a drawing, rounds it with light from one side, creases it and lays it over the scene."""

    def halve(pixels: NDArray[np.generic]) -> Light:
        small = cv2.resize(np.asarray(pixels, np.uint8), (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)
        return np.asarray(small.reshape(HEIGHT, WIDTH, -1) * np.float32(1 / 255), np.float32)

    cover = halve((pen.surfaces > 0) * np.uint8(255))
    paint = halve((255 * colours).astype(np.uint8).take(pen.surfaces, axis=0))
    bulk = cv2.blur(cover, (9, 5))
    slope = cv2.Sobel(bulk, cv2.CV_32F, 1, 0)
    creases = cv2.resize(
        rng.standard_normal((24, 14), np.float32), (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC
    )
    lighting = 0.78 + 0.25 * bulk + rng.uniform(-0.16, 0.16) * slope + 0.03 * creases
    return np.asarray(behind * (1 - cover) + paint * (halve(pen.shade) * lighting[..., None]), np.float32)
