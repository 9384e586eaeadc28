from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn

from reid_bench.contracts import Context, Fusion, Inputs
from reid_bench.registry import FUSIONS
from reid_bench_plugins.heads.gem import gem


@FUSIONS.register_module()
class Concat(Fusion):
    """CEM: a second backbone on contours, global GeM and a 1x1 convolution, appended (GSMEN Eq. 4, 5)."""

    needs = frozenset({"contours"})

    def __init__(self, context: Context, *, width: PositiveInt = 512, power: PositiveFloat = 3.0) -> None:
        super().__init__()
        self.power = power
        self.stream = context.backbone(5)
        self.reduce = nn.Linear(context.width, width, bias=False)

    def extra_parts(self, inputs: Inputs) -> list[Tensor]:
        contours = self.stream(inputs.extras["contours"], inputs)
        return [self.reduce(gem(contours.grid, self.power)[0])]
