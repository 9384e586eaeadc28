from torch import Tensor

from reid_bench.contracts import FeatureMap, Head
from reid_bench.registry import HEADS


@HEADS.register_module()
class ClassToken(Head):
    """A transformer's class token (DAEMCL Eq. 2)."""

    needs = frozenset({"class-token"})

    def forward(self, features: FeatureMap) -> list[Tensor]:
        return [features.prefix[:, 0]]
