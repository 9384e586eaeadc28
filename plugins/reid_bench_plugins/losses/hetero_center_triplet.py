import torch
from pydantic import NonNegativeFloat
from torch import Tensor

from reid_bench.contracts import Embedding, Loss, Targets
from reid_bench.registry import LOSSES
from reid_bench_plugins.losses.geometry import centres, distances, hardest_triplets, mean_over


@LOSSES.register_module()
class HeteroCenterTriplet(Loss):
    """Triplets of each person's centres in the two modalities, averaged over centres (DAEMCL Eq. 8)."""

    def __init__(self, *, margin: NonNegativeFloat = 0.3, per_part: bool = False) -> None:
        super().__init__()
        self.margin, self.per_part = margin, per_part

    def forward(self, embedding: Embedding, targets: Targets) -> dict[str, Tensor]:
        same, side = targets.same_identity(), targets.same_modality()
        centre, share = centres(embedding.pooled, same & side)
        terms = []
        for part in centre.split(embedding.parts, dim=1) if self.per_part else [centre]:
            each, valid = hardest_triplets(distances(part, part), same & ~side, ~same, self.margin)
            terms.append(mean_over(each, share * valid))
        return {"triplet": torch.stack(terms).sum()}
