"""Runs a contour detector, and checks what it gives."""

import numpy as np

from reid_bench.contracts import ContourDetector, Pixels, UserError


def contour_of(
    detector: ContourDetector, size: tuple[int, int], name: object, image: Pixels, mask: Pixels | None
) -> Pixels:
    """Returns the detector's map, after checking its type and shape. `name` names the image in errors."""
    part = f"contour detector {type(detector).__name__}"
    try:
        contour = detector.detect(image, mask)
    except OSError as error:  # a store would take it for a fault of its own disk
        raise UserError(f"{part} failed on {name}: {error}") from error
    if not (isinstance(contour, np.ndarray) and contour.dtype == np.uint8 and contour.shape == tuple(size)):
        given = f"{contour.dtype} {contour.shape}" if hasattr(contour, "dtype") else type(contour).__name__
        raise UserError(f"{part} gave {given} for {name}. Return a NumPy uint8 array of shape {tuple(size)}.")
    return contour
