from torch import Tensor
from torch.nn.functional import softplus

from reid_bench.contracts import Embedding, Loss, Targets
from reid_bench.registry import LOSSES
from reid_bench_plugins.losses.geometry import distances, mean_over, others


@LOSSES.register_module()
class WeightedTriplet(Loss):
    """AGW's soft-margin triplet, with softmax-weighted distances. `squared` squares the gap, as in CAJ."""

    def __init__(self, *, squared: bool = False) -> None:
        super().__init__()
        self.squared = squared

    def forward(self, embedding: Embedding, targets: Targets) -> dict[str, Tensor]:
        same = targets.same_identity()
        distance = distances(embedding.pooled, embedding.pooled) * others(same | ~same)
        # As in the authors' code, an anchor is among its own positives.
        positive = (distance * distance.masked_fill(~same, -1e9).softmax(dim=1)).sum(dim=1)
        negative = (distance * (-distance).masked_fill(same, -1e9).softmax(dim=1)).sum(dim=1)
        gap = positive - negative
        if self.squared:
            gap = (gap * gap.abs()).clamp(-88, 88)  # the authors' bound
        return {"triplet": mean_over(softplus(gap), (~same).any(dim=1))}
