import torch
from torch import Tensor, nn

from reid_bench.contracts import AttributeEmbedder, Context
from reid_bench.registry import EMBEDDERS


@EMBEDDERS.register_module()
class AEEM(AttributeEmbedder):
    """Weights the feature's channels twice, guided by the attributes (DAEMCL Eq. 3)."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        self.fc1 = nn.Linear(context.attributes, context.width)
        self.fc2 = nn.Linear(2 * context.width, context.width)
        self.norm = nn.BatchNorm1d(context.width)

    def on_vector(self, vector: Tensor, attributes: Tensor) -> Tensor:
        w1 = torch.sigmoid(self.fc2(torch.cat([vector, self.fc1(attributes).relu()], dim=1)).relu())
        w2 = torch.sigmoid(self.norm(vector * w1))
        return vector * w2
