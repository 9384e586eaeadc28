from torch import Tensor, nn

from reid_bench.contracts import Context, Inputs, Neck
from reid_bench.registry import NECKS


@NECKS.register_module()
class BNNeck(Neck):
    """BatchNorm without a shift, between the metric losses and the classifiers (Luo et al., 2019)."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        self.norm = nn.BatchNorm1d(context.width)
        self.norm.bias.requires_grad_(False)

    def forward(self, pooled: Tensor, inputs: Inputs) -> Tensor:
        normed: Tensor = self.norm(pooled)
        return normed
