from pydantic import NonNegativeFloat

from reid_bench.contracts import Augmentation, Batch, Side
from reid_bench.registry import AUGMENTATIONS
from reid_bench_plugins.options import Probability


@AUGMENTATIONS.register_module()
class Gamma(Augmentation):
    """Raises the pixels to a random power between exp(-strength) and exp(strength)."""

    def __init__(
        self, *, probability: Probability = 0.8, strength: NonNegativeFloat = 0.6, modality: Side = "both"
    ) -> None:
        self.probability, self.strength, self.modality = probability, strength, modality

    def __call__(self, batch: Batch) -> Batch:
        power = batch.uniform(-self.strength, self.strength).exp()
        return batch.painted(
            batch.images.clamp(min=0) ** power, batch.chosen(self.probability, self.modality)
        )
