from torch import Tensor

from reid_bench.contracts import Inputs, Neck
from reid_bench.registry import NECKS


@NECKS.register_module()
class NoNeck(Neck):
    """Leaves the vector as it is."""

    def forward(self, pooled: Tensor, inputs: Inputs) -> Tensor:
        return pooled
