from reid_bench.contracts import Augmentation, Batch, Side
from reid_bench.registry import AUGMENTATIONS
from reid_bench_plugins.options import Probability


@AUGMENTATIONS.register_module()
class Greyscale(Augmentation):
    """Replaces colour with luminance."""

    def __init__(self, *, probability: Probability = 1.0, modality: Side = "visible") -> None:
        self.probability, self.modality = probability, modality

    def __call__(self, batch: Batch) -> Batch:
        red, green, blue = batch.images.split(1, dim=1)
        grey = 0.299 * red + 0.587 * green + 0.114 * blue
        return batch.painted(grey, batch.chosen(self.probability, self.modality))
