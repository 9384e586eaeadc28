import torch

from reid_bench.contracts import Augmentation, Batch
from reid_bench.registry import AUGMENTATIONS
from reid_bench_plugins.options import Probability


@AUGMENTATIONS.register_module()
class Flip(Augmentation):
    """Mirrors left and right."""

    def __init__(self, *, probability: Probability = 0.5) -> None:
        self.probability = probability

    def __call__(self, batch: Batch) -> Batch:
        chosen = batch.chosen(self.probability)
        return batch.moved(lambda x: torch.where(chosen, x.flip(3), x))
