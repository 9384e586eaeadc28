from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from reid_bench.contracts import Context, Embedding, Loss, Modality, Targets
from reid_bench.registry import LOSSES
from reid_bench_plugins.losses.geometry import mean_over
from reid_bench_plugins.losses.identity import classifier


@LOSSES.register_module()
class ModalityIdentity(Loss):
    """Cross-entropy with a classifier for each modality (DAEMCL Eq. 7, second and third terms)."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        self.classifiers = nn.ModuleList(classifier(context.width, context.identities) for _ in Modality)

    def forward(self, embedding: Embedding, targets: Targets) -> dict[str, Tensor]:
        terms = {}
        for modality in Modality:
            logits = self.classifiers[modality](embedding.normed)
            each = cross_entropy(logits, targets.identity, reduction="none")
            terms[modality.name.lower()] = mean_over(each, targets.modality == modality)
        return terms
