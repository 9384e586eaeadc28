import torch
from torch import Tensor

from reid_bench.contracts import Augmentation, Batch, Side
from reid_bench.registry import AUGMENTATIONS
from reid_bench_plugins.options import Probability


def one_channel(batch: Batch) -> Tensor:
    """[B,1,H,W]: red, green or blue, at random for each image."""
    red, green, blue = batch.images.split(1, dim=1)
    pick = batch.uniform(0, 3)
    return torch.where(pick < 1, red, torch.where(pick < 2, green, blue))


@AUGMENTATIONS.register_module()
class RandomChannel(Augmentation):
    """Copies one random colour channel to all three (CAJ's channel augmentation)."""

    def __init__(self, *, probability: Probability = 0.5, modality: Side = "visible") -> None:
        self.probability, self.modality = probability, modality

    def __call__(self, batch: Batch) -> Batch:
        return batch.painted(one_channel(batch), batch.chosen(self.probability, self.modality))
