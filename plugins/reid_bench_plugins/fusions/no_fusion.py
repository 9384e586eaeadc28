from reid_bench.contracts import Fusion
from reid_bench.registry import FUSIONS


@FUSIONS.register_module()
class NoFusion(Fusion):
    """No contour stream."""
