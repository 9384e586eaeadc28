from torch import Tensor

from reid_bench.contracts import AttributeEmbedder
from reid_bench.registry import EMBEDDERS


@EMBEDDERS.register_module()
class AttributeCode(AttributeEmbedder):
    """Replaces the feature with the attributes, coded as +1 and -1. For controls."""

    def on_vector(self, vector: Tensor, attributes: Tensor) -> Tensor:
        return 2 * attributes - 1
