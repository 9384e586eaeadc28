"""From part labels, given or predicted, to a contour map."""

import numpy as np

from reid_bench.contracts import Pixels


def outline(labels: Pixels, size: tuple[int, int], filled: bool) -> Pixels:
    """[height,width], 255 on the boundaries between labels, dilated 3x3; if `filled`, on all but label 0."""
    import cv2

    labels = np.asarray(cv2.resize(labels, size[::-1], interpolation=cv2.INTER_NEAREST_EXACT))
    if filled:
        return (labels > 0) * np.uint8(255)
    boundary = np.zeros(size, np.uint8)
    boundary[1:][labels[1:] != labels[:-1]] = 255
    boundary[:, 1:][labels[:, 1:] != labels[:, :-1]] = 255
    return np.asarray(cv2.dilate(boundary, np.ones((3, 3), np.uint8)), np.uint8)
