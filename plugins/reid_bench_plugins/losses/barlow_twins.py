from pydantic import NonNegativeFloat
from torch import Tensor

from reid_bench.contracts import Embedding, Loss, Modality, Targets
from reid_bench.registry import LOSSES


@LOSSES.register_module()
class BarlowTwins(Loss):
    """Σ(1 - C_ii)² + λ ΣC_ij² over the width, C being the visible-infrared correlation (GSMEN Eq. 9).

    Every visible image is paired with every infrared image of its person, so batch order cannot matter.
    """

    def __init__(self, *, off_diagonal: NonNegativeFloat = 0.0051) -> None:
        super().__init__()
        self.off_diagonal = off_diagonal

    def forward(self, embedding: Embedding, targets: Targets) -> dict[str, Tensor]:
        visible = targets.modality == Modality.VISIBLE
        paired = targets.same_identity() & visible[:, None] & ~visible
        pairs = paired.to(embedding.pooled.dtype) / paired.sum().clamp(min=1)  # [B,B], adding up to 1
        a = _standardised(embedding.pooled, pairs.sum(dim=1))
        b = pairs @ _standardised(embedding.pooled, pairs.sum(dim=0))  # C = aᵀ b
        diagonal = (a * b).sum(dim=0)
        everything = ((a @ a.T) * (b @ b.T)).sum()  # ΣC², without the D x D matrix
        total = (1 - diagonal).square().sum() + self.off_diagonal * (everything - diagonal.square().sum())
        return {"barlow": total / len(diagonal) * paired.any()}


def _standardised(features: Tensor, weights: Tensor) -> Tensor:
    centred = features - weights @ features
    return centred * (weights @ centred.square() + 1e-5).rsqrt()
