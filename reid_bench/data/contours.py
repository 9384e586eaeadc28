"""Runs a contour detector, and checks what it gives."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from reid_bench.contracts import ContourDetector, Pixels, UserError
from reid_bench.data.decoding import decoded
from reid_bench.registry.sources import BUILT_IN
from reid_bench.threads import in_threads

A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")


def read_and_detect(
    read: Callable[[A], B],
    detect: Callable[[B], C],
    items: Sequence[A],
    detector: ContourDetector | None,
    *,
    portable: bool = True,
) -> Iterator[C]:
    """Reads in parallel. Detects there too if the detector allows it, and else in the caller's thread."""
    if detector is None or detector.threadsafe:
        built_in = detector is None or type(detector).__module__.startswith(f"{BUILT_IN}.")
        return decoded(lambda item: detect(read(item)), items, portable=portable and built_in)
    return map(detect, in_threads(read, items, chunk=2))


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
