from typing import Annotated

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from reid_bench.contracts import AttributeSource, Context, Inputs
from reid_bench.registry import SOURCES
from reid_bench_plugins.heads.gem import gem
from reid_bench_plugins.options import Probability


@SOURCES.register_module()
class PredictedAttributes(AttributeSource):
    """Predicts attributes from the pixels, with its own copy of the backbone's first stages.

    Only the attribute loss trains it. It soon knows the training people by heart, so in training a share
    `noise` of its answers is inverted: the embedders must meet errors before the test.
    """

    needs = frozenset({"attribute-loss"})

    def __init__(
        self,
        context: Context,
        *,
        stages: Annotated[int, Field(ge=1, le=5)] = 3,
        stripes: PositiveInt = 4,
        noise: Probability = 0.1,
    ) -> None:
        super().__init__()
        self.stripes, self.noise = stripes, noise
        self.stream = context.backbone(stages)
        width = stripes * self.stream.width(context.image_size)
        self.classifier = nn.Sequential(nn.BatchNorm1d(width), nn.Linear(width, context.attributes))

    def forward(self, inputs: Inputs) -> tuple[Tensor, dict[str, Tensor]]:
        grid = self.stream(inputs.images, inputs).grid
        logits = self.classifier(torch.cat(gem(grid, 1.0, self.stripes), dim=1)).float()
        attributes = logits.detach().sigmoid()
        if self.training:
            attributes = torch.where(torch.rand_like(attributes) < self.noise, 1 - attributes, attributes)
        return attributes, {"attribute_logits": logits}
