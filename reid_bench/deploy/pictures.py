"""Images on their way to a stored model: decoded just ahead of it, and kept nowhere."""

from collections.abc import Sequence, Sized
from itertools import islice
from pathlib import Path

import numpy as np

from reid_bench.config.sections import Config
from reid_bench.contracts import ContourDetector, Indices, Modality, Pixels, Sample, UserError
from reid_bench.data.contours import contour_of, read_and_detect
from reid_bench.data.images import read_image, read_mask
from reid_bench.data.resizers import RESIZERS
from reid_bench.data.source import ImageSource, source_of

Image = str | Path | Pixels


def modality_of(given: str | Modality | None, option: str) -> Modality:
    if isinstance(given, Modality):
        return given
    if str(given).upper() not in Modality.__members__:
        problem = "is needed" if given is None else f"cannot be '{given}'"
        raise UserError(f"{option} {problem}: say whether the images are visible or infrared.")
    return Modality[str(given).upper()]


def refuse_lone_image(images: object) -> None:
    """An array of three dimensions may be one RGB image, whose rows would pass for grey images."""
    if isinstance(images, np.ndarray) and images.dtype.kind not in "OU" and images.ndim < 4:
        if images.ndim < 3 or images.shape[2] <= 4:
            raise UserError(f"images is one array of shape {images.shape}. Put it in a list: [image].")
        if images.shape[0] == 3:
            raise UserError(
                f"images has shape {images.shape}: one image with its channels first, or grey images. "
                "Give a list of arrays, each RGB [h,w,3] or grey [h,w]."
            )
    if isinstance(images, str | Path) or not isinstance(images, Sized) or not len(images):
        raise UserError("give a list of one or more images.")


def plain_samples(paths: Sequence[str], modality: Modality) -> tuple[Sample, ...]:
    return tuple(Sample(path, "", "", modality) for path in paths)


def streamed(
    config: Config,
    detector: ContourDetector | None,
    samples: Sequence[Sample],
    images: Sequence[Image],
    root: Path,
    *,
    in_processes: bool,
) -> ImageSource:
    """Returns a source to be read once, as `embed` does: first the visible images, then the infrared."""
    size = config.image_size
    resize, with_masks = RESIZERS[config.resize].apply, "masks" in config.needs()
    order = sorted(range(len(samples)), key=lambda position: samples[position].modality)

    def read(given: tuple[Sample, Image]) -> tuple[str, Pixels, Pixels | None]:
        name, mask = given[0].path, given[0].mask
        return name, _pixels(given[1], name), read_mask(root / mask) if with_masks and mask else None

    def row(decoded: tuple[str, Pixels, Pixels | None]) -> Pixels:
        small = resize(decoded[1], size)
        return np.dstack([small, contour_of(detector, size, *decoded)]) if detector else small

    portable = in_processes and all(isinstance(image, str | Path) for image in images)
    rows = read_and_detect(read, row, [(samples[n], images[n]) for n in order], detector, portable=portable)
    ahead, batch = zip(order, rows, strict=True), dict[int, Pixels]()

    def take(positions: Indices, channels: slice) -> Pixels:
        nonlocal batch
        if positions[0] not in batch:
            batch = dict(islice(ahead, len(set(positions.tolist()))))
        return np.stack([batch[position][..., channels] for position in positions.tolist()])

    maps = {"contours": lambda positions: take(positions, slice(3, 4))} if detector else {}
    return source_of(config, samples, lambda positions: take(positions, slice(3)), maps)


def _pixels(image: Image, name: str) -> Pixels:
    if isinstance(image, str | Path):
        return read_image(Path(image).expanduser())
    if not isinstance(image, np.ndarray):
        raise UserError(f"{name} is a {type(image).__name__}. Give a path or a NumPy array.")
    if image.dtype != np.uint8 or image.ndim < 2 or image.shape[2:] not in ((), (3,)) or not image.size:
        raise UserError(
            f"{name} is {image.dtype} {image.shape}. Give uint8 pixels, RGB [h,w,3] or grey [h,w]."
        )
    return np.ascontiguousarray(image if image.ndim == 3 else np.dstack([image] * 3))
