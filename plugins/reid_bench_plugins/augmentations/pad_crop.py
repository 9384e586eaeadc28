import torch
from pydantic import NonNegativeInt
from torch import Tensor
from torch.nn.functional import pad

from reid_bench.contracts import Augmentation, Batch
from reid_bench.registry import AUGMENTATIONS


@AUGMENTATIONS.register_module()
class PadCrop(Augmentation):
    """Pads with black and crops back to size at a random place."""

    def __init__(self, *, padding: NonNegativeInt = 10) -> None:
        self.padding = padding

    def __call__(self, batch: Batch) -> Batch:
        count, _, height, width = batch.images.shape
        top, left = batch.on_device(
            torch.randint(2 * self.padding + 1, (2, count), generator=batch.generator)
        )
        images = torch.arange(count, device=top.device)

        def crop(x: Tensor) -> Tensor:
            padded = pad(x.permute(0, 2, 3, 1), (0, 0, *[self.padding] * 4))  # [B,H,W,C]
            windows = padded.unfold(1, height, 1).unfold(2, width, 1).permute(0, 1, 2, 4, 5, 3)
            return windows[images, top, left].permute(0, 3, 1, 2)

        return batch.moved(crop)
