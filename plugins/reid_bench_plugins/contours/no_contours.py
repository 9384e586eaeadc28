import numpy as np

from reid_bench.contracts import Context, ContourDetector, Pixels
from reid_bench.registry import CONTOURS


@CONTOURS.register_module()
class NoContours(ContourDetector):
    """No contour stream."""

    provides = frozenset()

    def __init__(self, context: Context) -> None:
        self.size = context.image_size

    def detect(self, image: Pixels, mask: Pixels | None) -> Pixels:
        return np.zeros(self.size, np.uint8)
