"""A figure made of pictures of people. One unit is a picture's width, and y grows downwards."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from reid_bench.contracts import Pixels, Sample, Split
from reid_bench.data.images import read_image, resize
from reid_bench.report.style import WIDTH, Region

TILE = (160, 80)  # pixels
HEIGHT = TILE[0] / TILE[1]
STEP = 1.08  # from a picture to its neighbour
_FOOTER = 0.42  # inches
_FRAME = np.array([(0.03, 0.03), (0.97, 0.03), (0.97, HEIGHT - 0.03), (0.03, HEIGHT - 0.03)])


def thumbnail(split: Split, sample: Sample) -> Pixels:
    return resize(read_image(split.root / sample.path), TILE)


class ImageGrid:
    def __init__(self, width: float, height: float) -> None:
        """The size is in picture widths. A narrow grid is centred, so that its pictures stay small."""
        spare = max(0, 10 - width) / 2 + 0.2
        inches = WIDTH * (height + 0.2) / (width + 2 * spare)
        self.figure = Figure((WIDTH, inches + _FOOTER))
        self.axes = self.figure.add_axes((0, _FOOTER / (inches + _FOOTER), 1, inches / (inches + _FOOTER)))
        self.axes.set(xlim=(-spare, width + spare), ylim=(height + 0.1, -0.1), autoscale_on=False)
        self.axes.set_axis_off()

    def add_image(self, picture: Pixels, x: float, y: float) -> None:
        image = AxesImage(self.axes, interpolation="none", extent=(x, x + 1, y + HEIGHT, y))
        image.set_data(picture if picture.ndim == 3 else np.dstack([picture] * 3))
        self.axes.add_image(image)

    def add_frames(self, corners: Sequence[tuple[float, float]], colour: str) -> None:
        frames = [_FRAME + corner for corner in corners]
        self.axes.add_collection(
            PolyCollection(frames, facecolors="none", edgecolors=colour, linewidths=1.4), autolim=False
        )

    def add_text(self, text: str, x: float, y: float, ha: str = "center", **style: Any) -> None:
        self.axes.text(x, y, text, ha=ha, va="center", **style)

    def region(self, x: float, y: float, width: float, height: float) -> Region:
        """Returns where a box of the grid lies in the whole figure."""
        to_figure = self.axes.transData + self.figure.transFigure.inverted()
        (left, top), (right, bottom) = (100 * to_figure.transform([(x, y), (x + width, y + height)])).tolist()
        return left, 100 - top, right - left, top - bottom
