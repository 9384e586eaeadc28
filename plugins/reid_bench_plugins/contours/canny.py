from typing import Annotated

import numpy as np
from pydantic import Field

from reid_bench.contracts import Context, ContourDetector, Pixels
from reid_bench.data.images import RESIZE_RULE, resize
from reid_bench.registry import CONTOURS

_WEAKEST = 8.0  # the Sobel response to a slope of one grey level per pixel; below it lies rounding


@CONTOURS.register_module()
class Canny(ContourDetector):
    """Canny edges, with thresholds set by each image's own gradients so that dim infrared has edges too.

    An edge starts at a gradient above the `quantile` of the image's, and goes on while it stays above
    `low` times that. `sigma` is the blur beforehand, in pixels of an image 128 high.
    """

    threadsafe = True
    recipe = (
        f"Resize the RGB image: {RESIZE_RULE}. With s = sigma * H / 128, cv2.GaussianBlur it as float32 with "
        "size (0, 0) and s. Take dx and dy by cv2.Sobel (CV_32F, size 3). Let t be the `quantile` of each "
        f"pixel's largest sqrt(dx^2 + dy^2) over the channels, but at least {_WEAKEST:g} / max(s, 1). Call "
        "cv2.Canny(round(16 dx), round(16 dy), 16 t * low, 16 t, L2gradient=True) with int16 gradients."
    )

    def __init__(
        self,
        context: Context,
        *,
        sigma: Annotated[float, Field(gt=0, le=10)] = 1.0,
        quantile: Annotated[float, Field(gt=0, lt=1)] = 0.8,
        low: Annotated[float, Field(gt=0, le=1)] = 0.45,
    ) -> None:
        self.size = context.image_size
        self.sigma = sigma * self.size[0] / 128
        self.quantile, self.low = quantile, low

    def detect(self, image: Pixels, mask: Pixels | None) -> Pixels:
        import cv2

        smooth = cv2.GaussianBlur(resize(image, self.size).astype(np.float32), (0, 0), self.sigma)
        dx, dy = cv2.Sobel(smooth, cv2.CV_32F, 1, 0), cv2.Sobel(smooth, cv2.CV_32F, 0, 1)
        red, green, blue = np.moveaxis(dx * dx + dy * dy, 2, 0)
        strength = np.sqrt(np.maximum(np.maximum(red, green), blue))  # OpenCV follows the strongest channel
        high = max(float(np.quantile(strength, self.quantile)), _WEAKEST / max(self.sigma, 1))
        # OpenCV takes whole numbers: in sixteenths, a dim image's gradients keep their direction.
        dx, dy = ((16 * gradient).round().astype(np.int16) for gradient in (dx, dy))
        return np.asarray(cv2.Canny(dx, dy, 16 * high * self.low, 16 * high, L2gradient=True), np.uint8)
