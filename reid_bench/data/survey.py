"""Counts a dataset's images and opens every one, to find its faults before any training does."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from reid_bench.contracts import Modality, Pixels, Sample, Split, UserError
from reid_bench.data.decoding import decoded
from reid_bench.data.images import read_image, read_mask
from reid_bench.data.pictures import identify, is_blank
from reid_bench.progress import progress


@dataclass(frozen=True)
class Count:
    """One side of the split in one modality."""

    side: Literal["train", "test"]
    modality: Modality
    people: int
    images: int
    cameras: Mapping[str, int]  # images from each
    with_attributes: int
    with_masks: int  # readable and not blank


@dataclass(frozen=True)
class Opened:
    """The result of opening an image and its mask."""

    faults: tuple[str, ...]
    notes: tuple[tuple[str, str], ...]  # what is odd, and the file
    usable_mask: bool


def open_all(root: Path, samples: Sequence[Sample]) -> dict[str, Opened]:
    """Opens each image and mask. An image without a mask is skipped if the leak check decoded it."""
    pictures = identify(root, [sample.path for sample in samples])
    opened = dict.fromkeys((sample.path for sample in samples), Opened((), (), usable_mask=False))
    samples = [sample for sample in samples if sample.mask or not pictures.is_decoded(sample.path)]
    with progress("opening images", len(samples)) as advance:
        for sample, outcome in zip(samples, decoded(lambda s: _open(root, s), samples), strict=True):
            opened[sample.path] = outcome
            advance(1)
    return opened


def counts(split: Split, opened: Mapping[str, Opened]) -> Iterator[Count]:
    sides: dict[Literal["train", "test"], tuple[Sample, ...]] = {"train": split.train, "test": split.test}
    for side, everyone in sides.items():
        for modality in Modality:
            samples = [sample for sample in everyone if sample.modality == modality]
            cameras = Counter(sample.camera for sample in samples)
            yield Count(
                side,
                modality,
                people=len({sample.identity for sample in samples}),
                images=len(samples),
                cameras={name: cameras[name] for name in sorted(cameras, key=lambda name: (len(name), name))},
                with_attributes=sum(sample.attributes is not None for sample in samples),
                with_masks=sum(opened[sample.path].usable_mask for sample in samples),
            )


def _open(root: Path, sample: Sample) -> Opened:
    faults: list[str] = []

    def try_reading(read: Callable[[Path], Pixels], path: str) -> Pixels | None:
        try:
            return read(root / path)
        except UserError as error:
            faults.append(str(error))
            return None

    image = try_reading(read_image, sample.path)
    mask = try_reading(read_mask, sample.mask) if sample.mask else None
    blank = mask is not None and not mask.any()
    other_shape = (
        image is not None
        and mask is not None
        and abs(image.shape[0] * mask.shape[1] / (image.shape[1] * mask.shape[0]) - 1) > 0.1
    )
    notes = []
    if image is not None and is_blank(image):
        notes.append(("images of one flat colour", sample.path))
    if blank:
        notes.append(("blank masks", str(sample.mask)))
    if other_shape:
        notes.append(("masks of another shape than their image", str(sample.mask)))
    return Opened(tuple(faults), tuple(notes), mask is not None and not blank)
