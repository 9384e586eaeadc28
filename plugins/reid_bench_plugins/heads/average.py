from torch import Tensor

from reid_bench.contracts import FeatureMap, Head
from reid_bench.registry import HEADS


@HEADS.register_module()
class Average(Head):
    """The mean over all positions."""

    def forward(self, features: FeatureMap) -> list[Tensor]:
        return [features.grid.mean(dim=(2, 3))]
