from torch import Tensor

from reid_bench.contracts import Embedding, Loss, Targets
from reid_bench.registry import LOSSES
from reid_bench_plugins.losses.geometry import centres, distances, mean_over


@LOSSES.register_module()
class DiscriminativeCenter(Loss):
    """PMT's DCL: a centre's distance to its own images, over that to other people's nearer-than-mean ones."""

    def forward(self, embedding: Embedding, targets: Targets) -> dict[str, Tensor]:
        same = targets.same_identity()
        centre, share = centres(embedding.pooled, same)
        distance = distances(centre, embedding.pooled)  # [centre, image]
        hard = ~same & (distance <= mean_over(distance, ~same)[:, None])
        own = mean_over(mean_over(distance, same), share)
        other = mean_over(mean_over(distance, hard), share)
        return {"center": own / other.clamp(min=1e-6) * hard.any()}
