import torch
from torch import nn

from reid_bench import contracts, registry
from reid_bench.data.images import resize


@registry.CONTOURS.register_module()
class Dark(contracts.ContourDetector):
    def __init__(self, context):
        self.size = context.image_size

    def detect(self, image, mask):  # NumPy: RGB [h,w,3] at its own size
        return (resize(image, self.size).mean(axis=2) < 96).astype("uint8") * 255


@registry.SOURCES.register_module()
class FromColour(contracts.AttributeSource):
    needs = frozenset({"attribute-loss"})  # which trains `attribute_logits`

    def __init__(self, context):
        super().__init__()
        self.classify = nn.Linear(3, context.attributes)

    def forward(self, inputs):
        logits = self.classify(inputs.images.mean(dim=(2, 3)))
        return logits.detach().sigmoid(), {"attribute_logits": logits}


@registry.BACKBONES.register_module()
class Plain(contracts.Backbone):
    def __init__(self, context, *, channels: int = 32):
        layers = [nn.Conv2d(channels if n else 3, channels, 3, 2, 1) for n in range(5)]
        super().__init__([contracts.GridStage(layer, nn.ReLU()) for layer in layers], specific_stages=1)


@registry.FUSIONS.register_module()
class Highlight(contracts.Fusion):
    needs = frozenset({"contours"})

    def mix(self, stage, features, inputs):  # stage 0 is the pixels
        if stage > 0:
            return features
        return contracts.FeatureMap.of(features.grid * (1 + inputs.extras["contours"]))


@registry.EMBEDDERS.register_module()
class Offset(contracts.AttributeEmbedder):
    def __init__(self, context):
        super().__init__()
        self.embed = nn.Linear(context.attributes, context.width)

    def on_vector(self, vector, attributes):
        return vector + self.embed(attributes)


@registry.HEADS.register_module()
class MeanAndMax(contracts.Head):
    def forward(self, features):
        return [features.grid.mean(dim=(2, 3)), features.grid.amax(dim=(2, 3))]


@registry.NECKS.register_module()
class Standardise(contracts.Neck):
    def forward(self, pooled, inputs):
        return torch.layer_norm(pooled, pooled.shape[1:])
