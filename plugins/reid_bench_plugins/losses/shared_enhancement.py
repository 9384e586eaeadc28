from torch import Tensor

from reid_bench.contracts import Embedding, Loss, Targets
from reid_bench.registry import LOSSES
from reid_bench_plugins.losses.geometry import distances, mean_over, others


@LOSSES.register_module()
class SharedEnhancement(Loss):
    """PMT's MSEL: the squared gap between a person's mean distances within and across modalities."""

    def forward(self, embedding: Embedding, targets: Targets) -> dict[str, Tensor]:
        same, side = targets.same_identity(), targets.same_modality()
        within, across = others(same & side), same & ~side
        distance = distances(embedding.pooled, embedding.pooled)
        gap = mean_over(distance, across) - mean_over(distance, within)
        return {"enhancement": mean_over(gap.square(), within.any(dim=1) & across.any(dim=1))}
