from reid_bench.contracts import Context, ContourDetector, Pixels, Unavailable
from reid_bench.registry import CONTOURS
from reid_bench_plugins.contours.outline import outline


@CONTOURS.register_module()
class Masks(ContourDetector):
    """The boundaries between the labels of the dataset's own masks, or the `filled` silhouette."""

    needs = frozenset({"masks"})
    threadsafe = True

    def __init__(self, context: Context, *, filled: bool = False) -> None:
        self.size, self.filled = context.image_size, filled

    def detect(self, image: Pixels, mask: Pixels | None) -> Pixels:
        if mask is None:
            raise Unavailable(
                "Masks: an image has no mask. Give every image one, or --set contour.type=Canny."
            )
        return outline(mask, self.size, self.filled)
