"""Checks of the parts that come before the model: contour detectors, samplers and augmentations."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from reid_bench.contracts import Batch, Context, Features, Indices, Pool
from reid_bench.verification.subject import ATTRIBUTES, EVEN, PEOPLE, UNEVEN, Check, Subject, noise, require

_SIZE = (64, 32)
_CONTEXT = Context(_SIZE, PEOPLE, ATTRIBUTES, width=8, parts=(8,))
_REPEATS = "the same input and seed give another result. Keep no state, and use only the given generator."


def contour_shapes(subject: Subject) -> None:
    detector = subject.part(_CONTEXT)
    for size in ((90, 41), (20, 30)):
        image = (255 * noise(*size, 3)).byte().numpy()
        mask = noise(*size).round().byte().numpy() if "masks" in detector.needs else None
        found = detector.detect(image, mask)
        right = isinstance(found, np.ndarray) and found.dtype == np.uint8 and found.shape == _SIZE
        require(right, "detect must return a uint8 array of shape `context.image_size`.")
        require(np.array_equal(found, detector.detect(image, mask)), "the same image gives another map.")


def _plan(sampler: Any, seed: int) -> list[list[int]]:
    groups = np.split(np.arange(30), np.cumsum([1, 4, 2, 2, 3, 1, 5, 2, 1, 1, 4]))  # of uneven sizes
    pool = Pool(tuple(zip(groups[::2], groups[1::2], strict=True)), 3, 2)

    def embed(positions: Indices) -> Features:
        features: Features = torch.nn.functional.normalize(noise(30, 8)).numpy()
        return features[positions]

    return [np.asarray(batch).tolist() for batch in sampler.plan(pool, np.random.default_rng(seed), embed)]


def sampler_shapes(subject: Subject) -> None:
    plan = _plan(subject.part(_CONTEXT), 0)
    require(plan, "it planned no batch.")
    for batch in plan:
        valid = len(batch) > 1 and all(isinstance(x, int) and 0 <= x < 30 for x in batch)
        require(valid, "a batch must be a flat array of two or more positions from `pool.images`.")


def sampler_saved_state(subject: Subject) -> None:
    used = subject.part(_CONTEXT)
    _plan(used, 1)
    require(_plan(used, 0) == _plan(subject.part(_CONTEXT), 0), _REPEATS)


def _augmented(augment: Any, modality: list[int], seed: int = 0) -> Batch:
    """Each image is a bright block, off centre, and its contour map is the same block."""
    block = torch.zeros(len(modality), 1, *_SIZE)
    block[:, :, 10:30, 4:12] = 1
    images = 0.1 + block * (0.5 + 0.4 * noise(len(modality), 3, 1, 1))
    generator, index = torch.Generator().manual_seed(seed), torch.arange(len(modality))
    batch = augment(Batch(images, {"contours": block}, torch.tensor(modality), index, generator))
    require(isinstance(batch, Batch), "it must return a Batch.")
    count = len(batch.index)
    require(batch.images.shape == (count, 3, *_SIZE), f"images come out as {list(batch.images.shape)}.")
    require(batch.maps["contours"].shape == (count, 1, *_SIZE), "the contours no longer match the images.")
    require(
        batch.images.dtype == torch.float32 and batch.images.isfinite().all(), "images must be finite fp32."
    )
    require(
        batch.modality.tolist() == [modality[row] for row in batch.index], "labels are lost. Use `select`."
    )
    return batch  # type: ignore[no-any-return]


def augmentation_shapes(subject: Subject) -> None:
    for modality in (EVEN[1], UNEVEN[1], [0], [1, 1]):
        _augmented(subject.part(_CONTEXT), modality)


def aligned_contours(subject: Subject) -> None:
    batch = _augmented(subject.part(_CONTEXT), EVEN[1] * 4)
    grey, block = batch.images.mean(dim=1, keepdim=True), batch.maps["contours"]
    grey = grey - grey.mean(dim=(2, 3), keepdim=True)

    def contrast(where: Tensor) -> Tensor:
        return (grey * where).sum(dim=(1, 2, 3)).abs()

    shifts = [block.roll((down, right), (2, 3)) for down in (-6, 0, 6) for right in (-3, 0, 3)]
    best = torch.stack([contrast(other) for other in (block.flip(2), block.flip(3), *shifts)]).amax(dim=0)
    astray = (best > 1.3 * contrast(block)).float().mean()
    require(astray < 0.25, "it moves images without their contours. Use `batch.moved`.")


def augmentation_saved_state(subject: Subject) -> None:
    used, fresh = subject.part(_CONTEXT), subject.part(_CONTEXT)
    _augmented(used, EVEN[1], seed=1)
    results = []
    for augment in (used, fresh):
        torch.manual_seed(0)  # as the engine does before each step
        results.append(_augmented(augment, EVEN[1]).images)
    require(torch.equal(*results), _REPEATS)


CHECKS: dict[str, list[Check]] = {
    "contour": [contour_shapes],
    "sampler": [sampler_shapes, sampler_saved_state],
    "augmentations": [augmentation_shapes, aligned_contours, augmentation_saved_state],
}
