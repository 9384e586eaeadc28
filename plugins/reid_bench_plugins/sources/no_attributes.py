from torch import Tensor

from reid_bench.contracts import AttributeSource, Inputs
from reid_bench.registry import SOURCES


@SOURCES.register_module()
class NoAttributes(AttributeSource):
    """For models that read no attributes."""

    provides = frozenset()

    def forward(self, inputs: Inputs) -> tuple[Tensor, dict[str, Tensor]]:
        return inputs.images.new_zeros(inputs.images.shape[0], 0), {}
