from reid_bench.contracts import Loss
from reid_bench.registry import LOSSES


@LOSSES.register_module()
class Shrink(Loss):
    def __init__(self, context, *, power: float = 2.0):
        super().__init__()
        self.power = power

    def forward(self, embedding, targets):
        return {"shrink": embedding.pooled.abs().pow(self.power).mean()}
