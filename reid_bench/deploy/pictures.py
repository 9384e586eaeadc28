"""Images on their way to a stored model: decoded just ahead of it, and kept nowhere."""

from collections.abc import Sequence, Sized
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from reid_bench.config.sections import Config
from reid_bench.contracts import ContourDetector, Indices, Modality, Pixels, Sample, UserError
from reid_bench.data.decoding import read_and_detect
from reid_bench.data.source import ImageSource, source_of
from reid_bench.deploy.reading import Entry, read_entry, resized_row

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
    order = sorted(range(len(samples)), key=lambda position: samples[position].modality)
    with_masks = "masks" in config.needs()

    def entry(sample: Sample, image: Image) -> Entry:
        mask = str(root / sample.mask) if with_masks and sample.mask else None
        return sample.path, str(image) if isinstance(image, Path) else image, mask

    rows = read_and_detect(
        read_entry,
        partial(resized_row, config.resize, config.image_size, detector),
        [entry(samples[n], images[n]) for n in order],
        detector,
        portable=in_processes and all(isinstance(image, str | Path) for image in images),
    )
    ahead, batch = zip(order, rows, strict=True), dict[int, Pixels]()

    def take(positions: Indices, channels: slice) -> Pixels:
        nonlocal batch
        if positions[0] not in batch:
            batch = dict(islice(ahead, len(set(positions.tolist()))))
        return np.stack([batch[position][..., channels] for position in positions.tolist()])

    maps = {"contours": lambda positions: take(positions, slice(3, 4))} if detector else {}
    return source_of(config, samples, lambda positions: take(positions, slice(3)), maps)
