import math

import torch
from torch import Tensor

from reid_bench.contracts import Augmentation, Batch
from reid_bench.registry import AUGMENTATIONS
from reid_bench_plugins.options import Probability


@AUGMENTATIONS.register_module()
class Erase(Augmentation):
    """Covers a random rectangle with grey, and hides the contour behind it (Zhong et al., 2020)."""

    def __init__(
        self, *, probability: Probability = 0.5, area: tuple[Probability, Probability] = (0.02, 0.4)
    ) -> None:
        self.probability, self.area = probability, area

    def __call__(self, batch: Batch) -> Batch:
        height, width = batch.images.shape[2:]
        area = batch.uniform(*self.area) * height * width
        aspect = batch.uniform(math.log(0.3), -math.log(0.3)).exp()
        rows = _span(batch, (area * aspect).sqrt(), height).mT
        covered = rows & _span(batch, (area / aspect).sqrt(), width) & batch.chosen(self.probability)
        return batch.moved(lambda x: torch.where(covered, 0.45 if x is batch.images else 0.0, x))


def _span(batch: Batch, length: Tensor, size: int) -> Tensor:
    """[B,1,1,size]: true along a stretch of that length at a random place."""
    length = length.clamp(max=size)
    offset = torch.arange(size, device=length.device) + 0.5 - batch.uniform() * (size - length)
    return (offset >= 0) & (offset < length)
