import torch

from reid_bench.contracts import Augmentation, Batch, Side
from reid_bench.registry import AUGMENTATIONS
from reid_bench_plugins.options import Probability


@AUGMENTATIONS.register_module()
class ChannelMix(Augmentation):
    """Makes an image grey with random weights for red, green and blue. Every mixture is equally likely."""

    def __init__(self, *, probability: Probability = 0.5, modality: Side = "visible") -> None:
        self.probability, self.modality = probability, modality

    def __call__(self, batch: Batch) -> Batch:
        weights = torch.cat([batch.uniform(1e-6, 1).log() for _ in range(3)], dim=1)
        grey = (batch.images * weights / weights.sum(dim=1, keepdim=True)).sum(dim=1, keepdim=True)
        return batch.painted(grey, batch.chosen(self.probability, self.modality))
