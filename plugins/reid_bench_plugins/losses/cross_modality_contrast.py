from pydantic import PositiveFloat
from torch import Tensor
from torch.nn.functional import normalize

from reid_bench.contracts import Embedding, Loss, Targets
from reid_bench.registry import LOSSES
from reid_bench_plugins.losses.geometry import mean_over


@LOSSES.register_module()
class CrossModalityContrast(Loss):
    """Each image must pick its person among the other modality's images, by cosine, as at test.

    It is supervised contrastive learning (Khosla et al., 2020) on cross-modality pairs only.
    """

    def __init__(self, *, temperature: PositiveFloat = 0.1) -> None:
        super().__init__()
        self.temperature = temperature

    def forward(self, embedding: Embedding, targets: Targets) -> dict[str, Tensor]:
        across, unit = ~targets.same_modality(), normalize(embedding.normed, dim=1)
        surprise = -(unit @ unit.T / self.temperature).masked_fill(~across, -1e9).log_softmax(dim=1)
        matches = across & targets.same_identity()
        return {"contrast": mean_over(mean_over(surprise, matches), matches.any(dim=1))}
