from torch import Tensor

from reid_bench.contracts import AttributeSource, Inputs
from reid_bench.registry import SOURCES


@SOURCES.register_module()
class TrueAttributes(AttributeSource):
    """The labels themselves, in training and at test. Scored only as `oracle-attributes`."""

    needs = frozenset({"true-attributes"})

    def forward(self, inputs: Inputs) -> tuple[Tensor, dict[str, Tensor]]:
        return inputs.extras["attributes"], {}
