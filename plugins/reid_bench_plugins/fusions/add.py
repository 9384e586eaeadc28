from reid_bench.contracts import Context, FeatureMap, Fusion, Inputs
from reid_bench.registry import FUSIONS
from reid_bench_plugins.options import Stages


@FUSIONS.register_module()
class Add(Fusion):
    """Adds the contour stream to the image's, after a stage or at the input, stage 0 (GSMEN Eq. 2)."""

    needs = frozenset({"contours"})

    def __init__(self, context: Context, *, stage: Stages = 5) -> None:
        super().__init__()
        self.stage = stage
        self.stream = context.backbone(stage)

    def mix(self, stage: int, features: FeatureMap, inputs: Inputs) -> FeatureMap:
        if stage != self.stage:
            return features
        contours = self.stream(inputs.extras["contours"], inputs)
        return FeatureMap(features.grid + contours.grid, features.prefix + contours.prefix)
