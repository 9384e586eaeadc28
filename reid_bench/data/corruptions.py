"""The fixed corruptions of `run --corruptions`. Each acts on a crop at its own size.

Noise, blur, JPEG and low resolution are ImageNet-C's (Hendrycks and Dietterich, 2019) at its severities 1, 3
and 5. Low light and occlusion are ours.
"""

import hashlib
import io
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image

from reid_bench.contracts import Modality, Pixels
from reid_bench.storage import digest

_REVISION = 1  # raise it with any edit that changes a pixel: the stored scores are then made again
_SENSOR_NOISE = 0.02  # in low light, as a share of the full range


def _noise(image: NDArray[Any], sigma: float, channels: int, rng: Generator) -> Pixels:
    noise = rng.standard_normal((*image.shape[:2], channels), np.float32)
    return _rounded(image + noise * np.float32(255 * sigma))


def _blur(image: Pixels, sigma: float, channels: int, rng: Generator) -> Pixels:
    import cv2

    side = 2 * round(4 * sigma) + 1
    floats = image.astype(np.float32)
    return _rounded(cv2.GaussianBlur(floats, (side, side), sigma, borderType=cv2.BORDER_REPLICATE))


def _low_light(image: Pixels, gain: float, channels: int, rng: Generator) -> Pixels:
    return _noise(image * np.float32(gain), _SENSOR_NOISE, channels, rng)


def _low_resolution(image: Pixels, share: float, channels: int, rng: Generator) -> Pixels:
    whole = Image.fromarray(image)
    small = whole.resize([max(1, int(side * share)) for side in whole.size], Image.Resampling.BOX)
    return np.array(small.resize(whole.size, Image.Resampling.BOX))


def _jpeg(image: Pixels, quality: float, channels: int, rng: Generator) -> Pixels:
    file = io.BytesIO()
    Image.fromarray(image).save(file, "JPEG", quality=int(quality))
    with Image.open(file) as saved:
        return np.array(saved)


def _occlusion(image: Pixels, area: float, channels: int, rng: Generator) -> Pixels:
    """Paints one flat rectangle. Its shape lies between a full-width band and a full-height one."""
    shape, down, across = rng.random(3)
    rows, columns = image.shape[:2]
    height, width = max(1, round(rows * area**shape)), max(1, round(columns * area ** (1 - shape)))
    top, left = int(down * (rows - height + 1)), int(across * (columns - width + 1))
    covered = image.copy()
    covered[top : top + height, left : left + width] = rng.integers(0, 256, channels)
    return covered


def _rounded(values: NDArray[Any]) -> Pixels:
    pixels: Pixels = values.round().clip(0, 255).astype(np.uint8)
    return pixels


class _Kind(NamedTuple):
    apply: Callable[[Pixels, float, int, Generator], Pixels]  # also takes how many channels are independent
    levels: tuple[float, float, float]
    visible_only: bool = False


_KINDS = {
    "noise": _Kind(_noise, (0.08, 0.18, 0.38)),
    "blur": _Kind(_blur, (1, 3, 6)),
    "low-light": _Kind(_low_light, (0.5, 0.25, 0.125), visible_only=True),
    "low-resolution": _Kind(_low_resolution, (0.6, 0.4, 0.25)),
    "jpeg": _Kind(_jpeg, (25, 15, 7)),
    "occlusion": _Kind(_occlusion, (0.1, 0.25, 0.4)),
}


class Corruption(NamedTuple):
    name: str
    strength: int  # 1, 2 or 3

    def affects(self, modality: Modality) -> bool:
        return modality == Modality.VISIBLE or not _KINDS[self.name].visible_only


CORRUPTIONS = tuple(Corruption(name, strength) for name in _KINDS for strength in (1, 2, 3))
VERSION = digest([_REVISION, _SENSOR_NOISE, {name: kind[1:] for name, kind in _KINDS.items()}])


def corrupted(image: Pixels, modality: Modality, corruptions: Sequence[Corruption]) -> list[Pixels]:
    """Returns the RGB image under each corruption.

    Random draws are seeded by its pixels, so every run gets the same pictures, whatever the files are called.
    """
    picture, channels = hashlib.sha256(image.tobytes()).digest(), 3 if modality == Modality.VISIBLE else 1

    def under(corruption: Corruption) -> Pixels:
        kind, seed = _KINDS[corruption.name], int.from_bytes(picture + corruption.name.encode())
        return kind.apply(image, kind.levels[corruption.strength - 1], channels, np.random.default_rng(seed))

    return [under(each) if each.affects(modality) else image for each in corruptions]
