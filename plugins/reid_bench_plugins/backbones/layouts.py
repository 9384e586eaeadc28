"""The orders in which timm's layers keep a feature map, and stages that convert to and from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import torch
from torch import Tensor, nn

from reid_bench.contracts import FeatureMap, Stage, UserError


@dataclass(frozen=True)
class Layout:
    order: Literal["NCHW", "NHWC", "NLC"]  # NLC: any class and register tokens, then the map row by row
    size: tuple[int, int]  # of the map

    def pack(self, features: FeatureMap) -> Tensor:
        if self.order == "NLC":
            return torch.cat([features.prefix, features.grid.flatten(2).mT], dim=1)
        return features.grid.permute(0, 2, 3, 1) if self.order == "NHWC" else features.grid

    def unpack(self, x: Tensor) -> FeatureMap:
        if self.order == "NLC":
            count = x.shape[1] - self.size[0] * self.size[1]
            return FeatureMap(x[:, count:].mT.unflatten(2, self.size), x[:, :count])
        return FeatureMap.of(x.permute(0, 3, 1, 2) if self.order == "NHWC" else x)


class AttentionStage(Stage):
    """Trains without the fused attention kernel on a CPU, where its backward pass is several times slower."""

    def __init__(self, *layers: nn.Module) -> None:
        super().__init__(*layers)
        self.attentions: list[Any] = [x for x in self.modules() if getattr(x, "fused_attn", False)]

    def apply_layers(self, x: Tensor, span: slice | None) -> Tensor:
        for attention in self.attentions:
            attention.fused_attn = not (self.training and x.is_cpu)
        result = super().apply_layers(x, span)
        for attention in self.attentions:  # so that a step leaves no trace in Python
            attention.fused_attn = True
        return result


class LayoutStage(AttentionStage):
    """`layouts` are those of the first layer's input and of each layer's output."""

    def __init__(self, layers: Sequence[nn.Module], layouts: Sequence[Layout]) -> None:
        super().__init__(*layers)
        self.layouts = list(layouts)

    def forward(self, features: FeatureMap, span: slice | None = None) -> FeatureMap:
        start, stop, _ = (slice(None) if span is None else span).indices(len(self.layouts) - 1)
        size, own = list(features.grid.shape[2:]), list(self.layouts[start].size)
        if size != own and self.layouts[stop].order == "NLC":  # its tokens would be misread
            raise UserError(
                f"backbone: a layer that was built for a map of {own} got one of {size}. Only after layer4 "
                "may a part change the size of this model's map."
            )
        return self.layouts[stop].unpack(self.apply_layers(self.layouts[start].pack(features), span))
