"""Images on their way to a stored model: decoded just ahead of it, and kept nowhere."""

from collections.abc import Iterator, Sequence, Sized
from functools import partial
from itertools import chain, islice
from pathlib import Path

import numpy as np

from reid_bench.config.sections import Config
from reid_bench.contracts import ContourDetector, Indices, Modality, Pixels, Sample, Split, UserError
from reid_bench.data.corruptions import Corruption
from reid_bench.data.decoding import read_and_detect
from reid_bench.data.source import ImageSource, source_of
from reid_bench.deploy.reading import Entry, read_corrupted, read_entry, resized_row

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
    rows = read_and_detect(
        read_entry,
        partial(resized_row, config.resize, config.image_size, detector),
        [_entry(samples[n], images[n], root, with_masks) for n in order],
        detector,
        portable=in_processes and all(isinstance(image, str | Path) for image in images),
    )
    return _read_once(config, samples, order, rows, with_contours=detector is not None)


def streamed_corrupted(
    config: Config, detector: ContourDetector | None, split: Split, corruptions: Sequence[Corruption]
) -> tuple[ImageSource, Indices]:
    """As `streamed`, for the test images under each corruption. Also returns the source's positions of them.

    Those are [corruption, test image]. Each image is decoded once, and corruptions that leave it as it is
    share one position.
    """
    root, with_masks = split.root, "masks" in config.needs()
    positions = np.zeros((len(corruptions), len(split.test)), np.intp)
    samples, entries = list[Sample](), []
    for side in Modality:
        unchanged = next((each for each in corruptions if not each.affects(side)), corruptions[0])
        standing_for = [each if each.affects(side) else unchanged for each in corruptions]
        distinct = list(dict.fromkeys(standing_for))
        offsets = np.array([distinct.index(each) for each in standing_for])
        for number, sample in enumerate(split.test):
            if sample.modality == side:
                positions[:, number] = len(samples) + offsets
                samples += [sample] * len(distinct)
                entries.append((_entry(sample, root / sample.path, root, with_masks), side, distinct))
    resized = partial(resized_row, config.resize, config.image_size, detector)
    # In threads: OpenCV and NumPy do the work, and a process would send back every version of each image.
    rows = read_and_detect(read_corrupted, lambda x: list(map(resized, x)), entries, detector, portable=False)
    order, flat = range(len(samples)), chain.from_iterable(rows)
    return _read_once(config, samples, order, flat, with_contours=detector is not None), positions


def _entry(sample: Sample, image: Image, root: Path, with_masks: bool) -> Entry:
    mask = str(root / sample.mask) if with_masks and sample.mask else None
    return sample.path, str(image) if isinstance(image, Path) else image, mask


def _read_once(
    config: Config,
    samples: Sequence[Sample],
    order: Sequence[int],
    rows: Iterator[Pixels],
    *,
    with_contours: bool,
) -> ImageSource:
    """Returns a source whose pixels are `rows`, which come in the `order` in which they will be asked for."""
    ahead, batch = zip(order, rows, strict=True), dict[int, Pixels]()

    def take(positions: Indices, channels: slice) -> Pixels:
        nonlocal batch
        if positions[0] not in batch:
            batch = dict(islice(ahead, len(set(positions.tolist()))))
        return np.stack([batch[position][..., channels] for position in positions.tolist()])

    maps = {"contours": lambda positions: take(positions, slice(3, 4))} if with_contours else {}
    return source_of(config, samples, lambda positions: take(positions, slice(3)), maps)
