"""The one forward pass that every method shares."""

import torch
from torch import Tensor, nn

from reid_bench.config.sections import Config
from reid_bench.contracts import (
    AttributeEmbedder,
    AttributeSource,
    Backbone,
    Embedding,
    FeatureMap,
    Fusion,
    Head,
    Inputs,
    Neck,
)
from reid_bench.contracts.network import STAGES


class Model(nn.Module):
    """`assemble` sets the parts, in an order that lets it measure each one's input."""

    backbone: Backbone
    fusion: Fusion
    head: Head
    attribute_source: AttributeSource
    neck: Neck

    def __init__(self, config: Config, attribute_count: int) -> None:
        super().__init__()
        self.config, self.attribute_count = config, attribute_count
        self.embedders = nn.ModuleList()

    def _embedders(self) -> list[AttributeEmbedder]:
        return list(self.embedders)  # type: ignore[arg-type]

    def feature_map(self, inputs: Inputs, attributes: Tensor) -> FeatureMap:
        features = self.fusion.mix(0, FeatureMap.of(inputs.images), inputs)
        features = self.backbone.stage(1, features, inputs)
        for embedder in self._embedders():
            features = embedder.on_tokens(features, attributes)
        features = self.fusion.mix(1, features, inputs)
        for stage in range(2, STAGES + 1):
            features = self.fusion.mix(stage, self.backbone.stage(stage, features, inputs), inputs)
        return features

    def vector(self, inputs: Inputs, attributes: Tensor) -> tuple[Tensor, tuple[int, ...]]:
        """The vector before the neck, and its parts' widths."""
        features = self.feature_map(inputs, attributes)
        extra = self.fusion.extra_parts(inputs)
        with torch.autocast(inputs.images.device.type, enabled=False):
            parts = [*self.head(FeatureMap(features.grid.float(), features.prefix.float())), *extra]
            widths = tuple(part.shape[1] for part in parts)
            pooled = torch.cat([part.float() for part in parts], dim=1)
            for embedder in self._embedders():
                pooled = embedder.on_vector(pooled, attributes.float())
        return pooled, widths if sum(widths) == pooled.shape[1] else (pooled.shape[1],)

    def forward(self, inputs: Inputs) -> Embedding:
        attributes, extras = self.attribute_source(inputs)
        pooled, widths = self.vector(inputs, attributes)
        with torch.autocast(inputs.images.device.type, enabled=False):
            return Embedding(
                pooled, self.neck(pooled, inputs), widths, {key: x.float() for key, x in extras.items()}
            )
