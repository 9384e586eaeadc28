import torch
from pydantic import PositiveFloat
from torch import Tensor

from reid_bench.contracts import Augmentation, Batch, Side
from reid_bench.registry import AUGMENTATIONS
from reid_bench_plugins.options import Probability


@AUGMENTATIONS.register_module()
class Blur(Augmentation):
    """Gaussian blur of a random width, in pixels."""

    def __init__(
        self,
        *,
        probability: Probability = 0.5,
        sigma: tuple[PositiveFloat, PositiveFloat] = (0.1, 3.0),
        modality: Side = "infrared",
    ) -> None:
        self.probability, self.sigma, self.modality = probability, sigma, modality

    def __call__(self, batch: Batch) -> Batch:
        sigma = batch.uniform(*self.sigma)
        down, across = (_smoothing(sigma, size) for size in batch.images.shape[2:])
        blurred = down @ batch.images.contiguous() @ across.mT
        return batch.painted(blurred, batch.chosen(self.probability, self.modality))


def _smoothing(sigma: Tensor, size: int) -> Tensor:
    """[B,1,size,size]: each row is a Gaussian, cut at four sigma and at the border, that adds up to 1."""
    position = torch.arange(size, device=sigma.device)
    gap = ((position[:, None] - position) / sigma).square()
    return (-gap / 2).masked_fill(gap > 16, -torch.inf).softmax(dim=-1)
