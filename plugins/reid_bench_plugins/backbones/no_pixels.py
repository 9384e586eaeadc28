import torch
from torch import nn

from reid_bench.contracts import Backbone, FeatureMap, GridStage
from reid_bench.registry import BACKBONES


class Blank(nn.Module):
    def forward(self, features: FeatureMap) -> FeatureMap:
        return FeatureMap.of(torch.zeros_like(features.grid[:, :1, :1, :1]))


@BACKBONES.register_module()
class NoPixels(Backbone):
    """Sees nothing. For controls that show what can be scored without an image."""

    needs = frozenset()

    def __init__(self) -> None:
        super().__init__([Blank(), GridStage(), GridStage(), GridStage(), GridStage()])
