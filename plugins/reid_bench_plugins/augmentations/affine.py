import torch
from torch import Tensor
from torch.nn.functional import grid_sample

from reid_bench.contracts import Augmentation, Batch
from reid_bench.registry import AUGMENTATIONS
from reid_bench_plugins.options import Probability


@AUGMENTATIONS.register_module()
class Affine(Augmentation):
    """Zooms, stretches, leans and shifts a little, as a loose detection would. Repeats the border."""

    def __init__(
        self, *, zoom: Probability = 0.15, lean: Probability = 0.1, shift: Probability = 0.12
    ) -> None:
        self.zoom, self.lean, self.shift = zoom, lean, shift

    def __call__(self, batch: Batch) -> Batch:
        def within(bound: float) -> Tensor:
            return batch.uniform(-bound, bound)[:, 0]  # [B,1,1]

        # Both axes run from -1 to 1. A crop is narrow, so it may move more across than down.
        y, x = ((2 * torch.arange(n, device=batch.images.device) + 1) / n - 1 for n in batch.images.shape[2:])
        y, zoom = y[:, None], within(self.zoom)
        across = (zoom + within(self.zoom)).exp() * x + within(self.lean) * y + within(1.5 * self.shift)
        down = zoom.exp() * y + within(0.3 * self.lean) * x + within(self.shift)
        grid = torch.stack([across, down], dim=3)
        return batch.moved(
            lambda pixels: grid_sample(pixels, grid, padding_mode="border", align_corners=False)
        )
