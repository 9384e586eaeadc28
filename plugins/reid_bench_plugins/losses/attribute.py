from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from reid_bench.contracts import Context, Embedding, Loss, Targets
from reid_bench.registry import LOSSES


@LOSSES.register_module()
class Attribute(Loss):
    """Binary cross-entropy per attribute, of a classifier (DAEMCL Eq. 4) and of the predictor, if any."""

    needs = frozenset({"attribute-labels"})
    provides = frozenset({"attribute-loss"})

    def __init__(self, context: Context) -> None:
        super().__init__()
        self.classifier = nn.Linear(context.width, context.attributes)

    def forward(self, embedding: Embedding, targets: Targets) -> dict[str, Tensor]:
        assert targets.attributes is not None
        logits = {"attribute": self.classifier(embedding.normed)}
        if "attribute_logits" in embedding.extras:
            logits["predictor"] = embedding.extras["attribute_logits"]
        return {name: binary_cross_entropy_with_logits(x, targets.attributes) for name, x in logits.items()}
