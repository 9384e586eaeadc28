"""Reads and resizes one image. Worker processes import this module, so it must not import torch."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from reid_bench.contracts import ContourDetector, Modality, Pixels, UserError
from reid_bench.data.contours import contour_of
from reid_bench.data.corruptions import Corruption, corrupted
from reid_bench.data.images import read_image, read_mask
from reid_bench.data.resizers import RESIZERS

Entry = tuple[str, str | Pixels, str | None]  # a name for errors, the file or its pixels, and the mask's file
Decoded = tuple[str, Pixels, Pixels | None]


def read_entry(entry: Entry) -> Decoded:
    name, image, mask = entry
    return name, _pixels(image, name), read_mask(mask) if mask else None


def read_corrupted(given: tuple[Entry, Modality, Sequence[Corruption]]) -> list[Decoded]:
    """Decodes an image once, and returns it under each corruption. Its mask stays as it is."""
    entry, modality, corruptions = given
    name, image, mask = read_entry(entry)
    return [(name, each, mask) for each in corrupted(image, modality, corruptions)]


def resized_row(
    resizer: str, size: tuple[int, int], detector: ContourDetector | None, read: Decoded
) -> Pixels:
    """Returns the image at `size`, with its contour as a fourth channel if there is a detector."""
    small = RESIZERS[resizer].apply(read[1], size)
    return np.dstack([small, contour_of(detector, size, *read)]) if detector else small


def _pixels(image: str | Pixels, name: str) -> Pixels:
    if isinstance(image, str):
        return read_image(Path(image).expanduser())
    if not isinstance(image, np.ndarray):
        raise UserError(f"{name} is a {type(image).__name__}. Give a path or a NumPy array.")
    if image.dtype != np.uint8 or image.ndim < 2 or image.shape[2:] not in ((), (3,)) or not image.size:
        raise UserError(
            f"{name} is {image.dtype} {image.shape}. Give uint8 pixels, RGB [h,w,3] or grey [h,w]."
        )
    return np.ascontiguousarray(image if image.ndim == 3 else np.dstack([image] * 3))
