from pydantic import NonNegativeFloat
from torch import Tensor

from reid_bench.contracts import Embedding, Loss, Targets
from reid_bench.registry import LOSSES
from reid_bench_plugins.losses.geometry import distances, hardest_triplets, mean_over, others


@LOSSES.register_module()
class Triplet(Loss):
    """Batch-hard triplet loss before the neck (Hermans et al., 2017; GSMEN Eq. 9)."""

    def __init__(self, *, margin: NonNegativeFloat = 0.3, within_modality: bool = False) -> None:
        super().__init__()
        self.margin, self.within_modality = margin, within_modality

    def forward(self, embedding: Embedding, targets: Targets) -> dict[str, Tensor]:
        same = targets.same_identity()
        allowed = targets.same_modality() | (not self.within_modality)
        distance = distances(embedding.pooled, embedding.pooled)
        each, valid = hardest_triplets(distance, others(same) & allowed, ~same & allowed, self.margin)
        return {"triplet": mean_over(each, valid)}
