from reid_bench.contracts import Augmentation, Batch, Side
from reid_bench.registry import AUGMENTATIONS
from reid_bench_plugins.options import Probability


@AUGMENTATIONS.register_module()
class Jitter(Augmentation):
    """Scales brightness and contrast by random factors."""

    def __init__(
        self,
        *,
        probability: Probability = 0.5,
        brightness: Probability = 0.3,
        contrast: Probability = 0.3,
        modality: Side = "infrared",
    ) -> None:
        self.probability, self.modality = probability, modality
        self.brightness, self.contrast = brightness, contrast

    def __call__(self, batch: Batch) -> Batch:
        images = batch.images * batch.uniform(1 - self.brightness, 1 + self.brightness)
        mean = images.mean(dim=(1, 2, 3), keepdim=True)
        images = mean.lerp(images, batch.uniform(1 - self.contrast, 1 + self.contrast)).clamp(0, 1)
        return batch.painted(images, batch.chosen(self.probability, self.modality))
