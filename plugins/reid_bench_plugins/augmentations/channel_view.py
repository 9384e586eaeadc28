import torch

from reid_bench.contracts import Augmentation, Batch
from reid_bench.registry import AUGMENTATIONS
from reid_bench_plugins.augmentations.random_channel import one_channel


@AUGMENTATIONS.register_module()
class ChannelView(Augmentation):
    """CAJ's third view: adds a copy of each visible image with one random channel. List it first."""

    def __call__(self, batch: Batch) -> Batch:
        rows = torch.arange(len(batch.images))
        larger = batch.select(torch.cat([rows, rows[batch.on_side("visible")]]))
        added = torch.arange(len(larger.images), device=larger.images.device) >= len(rows)
        return larger.painted(one_channel(larger), added.view(-1, 1, 1, 1))
