"""A split's images and contour maps, computed once and kept outside the dataset."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from reid_bench.config.pins import decoder_digest
from reid_bench.config.source import patches_code
from reid_bench.contracts import ContourDetector, Pixels, Sample, Split, Unavailable
from reid_bench.data.contours import contour_of
from reid_bench.data.decoding import decoded, read_and_detect
from reid_bench.data.fingerprint import file_digests
from reid_bench.data.images import read_image, read_mask
from reid_bench.data.people import first_few
from reid_bench.data.resizers import RESIZERS
from reid_bench.data.store import Store
from reid_bench.storage import cache_folder, digest


def decoded_images(split: Split, size: tuple[int, int], resizer: str = "area") -> Store:
    """RGB images at `size` (height, width)."""
    store, samples = _planned(split, (*size, 3), f"images {resizer}", with_masks=False)
    resize, root = RESIZERS[resizer].apply, split.root
    return store.filled(
        lambda: decoded(lambda sample: resize(read_image(root / sample.path), size), samples),
        "decoding images",
    )


def contour_maps(
    split: Split, size: tuple[int, int], detector: Callable[[], ContourDetector], key: str, with_masks: bool
) -> Store:
    """One-channel maps at `size`. `key` identifies the detector, which is built only on a cache miss."""
    if with_masks and (bare := [sample.path for sample in split.train + split.test if not sample.mask]):
        raise Unavailable(
            f"no mask for {first_few(bare, 3)}. Give every image a mask, or use another contour detector."
        )
    store, samples = _planned(split, (*size, 1), f"contours {key}", with_masks)
    root = split.root

    def read(sample: Sample) -> tuple[Path, Pixels, Pixels | None]:
        file = root / sample.path
        return (
            file,
            read_image(file),
            read_mask(root / sample.mask) if with_masks and sample.mask else None,
        )

    def detected() -> Iterator[Pixels]:
        part = detector()
        return read_and_detect(read, lambda given: contour_of(part, size, *given), samples, part)

    return store.filled(detected, "detecting contours")


def _planned(split: Split, row: tuple[int, ...], kind: str, with_masks: bool) -> tuple[Store, list[Sample]]:
    """Returns an unfilled store and its samples. They are sorted by path, so all trials share a file."""
    samples = sorted(split.train + split.test, key=lambda sample: sample.path)
    files = [sample.path for sample in samples] + [s.mask for s in samples if with_masks and s.mask]
    contents = file_digests(split.root, files)
    patches = patches_code()  # which may change the decoder
    if patches:
        kind += " patched"
    folder = cache_folder() / "pixels" / digest([str(split.root), files, row, kind])
    version = digest([decoder_digest(), patches and patches.digest, [contents[file] for file in files]])
    rows = {sample.path: position for position, sample in enumerate(samples)}
    train, test = (np.array([rows[s.path] for s in side], np.intp) for side in (split.train, split.test))
    return Store(folder / f"{version}.pixels", (len(samples), *row), train, test), samples
