"""What a pixel can show, how that looks in each modality, and its label in the mask."""

import colorsys
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

Surface = IntEnum(
    "Surface",
    "NOTHING OBSTACLE HAIR HAT FACE LIPS EYES LENS TOP TOP_PRINT TRIM BOTTOM BOTTOM_PRINT "
    "SKIN SHOES BAG BAG_TRIM",
    start=0,
)

_PARTS = (
    (Surface.NOTHING, Surface.OBSTACLE),
    (Surface.HAIR, Surface.HAT),
    (Surface.FACE, Surface.LIPS, Surface.EYES, Surface.LENS),
    (Surface.TOP, Surface.TOP_PRINT, Surface.TRIM),
    (Surface.BOTTOM, Surface.BOTTOM_PRINT),
    (Surface.SKIN,),
    (Surface.SHOES,),
    (Surface.BAG, Surface.BAG_TRIM),
)
LABELS = np.array([next(i for i, part in enumerate(_PARTS) if s in part) for s in Surface], np.uint8)

_SKIN = np.array([(0.96, 0.80, 0.69), (0.42, 0.27, 0.19)])
_HAIR = np.array(
    [(0.09, 0.08, 0.08), (0.2, 0.13, 0.09), (0.36, 0.22, 0.12), (0.72, 0.56, 0.3), (0.55, 0.25, 0.1)]
)
_MUTED = {Surface.OBSTACLE: 0.8, Surface.SHOES: 0.7, Surface.BOTTOM: 0.35, Surface.BAG: 0.25}
_PRINTS = {
    Surface.TOP: Surface.TOP_PRINT,
    Surface.BOTTOM: Surface.BOTTOM_PRINT,
    Surface.BAG: Surface.BAG_TRIM,
}


def palette(rng: np.random.Generator) -> NDArray[np.float64]:
    """[surface, 4] in 0..1: red, green, blue, and a near-infrared reflectance that ignores them."""
    colours = np.array([(*_dye(rng), rng.uniform(0.15, 0.9)) for _ in Surface])
    for muted, share in _MUTED.items():
        colours[muted, :3] += share * (colours[muted, :3].mean() - colours[muted, :3])
    for ground, ink in _PRINTS.items():  # a print stands out from its ground in either modality
        light = colours[ground, :3] @ (0.3, 0.59, 0.11) > 0.45
        colours[ink, :3] = 0.4 * colours[ink, :3] + (0 if light else 0.52)
        colours[ink, 3] = colours[ground, 3] + rng.uniform(0.2, 0.4) * (-1 if colours[ground, 3] > 0.5 else 1)
    skin = _SKIN[0] + rng.beta(1, 1.6) * (_SKIN[1] - _SKIN[0])
    colours[[Surface.FACE, Surface.SKIN]] = (*skin, rng.uniform(0.72, 0.88))
    colours[Surface.HAIR] = (*rng.choice(_HAIR), rng.uniform(0.12, 0.3))
    colours[Surface.LIPS] = colours[Surface.FACE] * (0.85, 0.5, 0.55, 0.75)
    colours[Surface.EYES] = 0.06
    colours[Surface.LENS] = (0.3, 0.36, 0.42, 0.3)
    colours[Surface.NOTHING] = 0
    return colours


def _dye(rng: np.random.Generator) -> tuple[float, float, float]:
    hue, saturation, value = rng.random(3)
    return colorsys.hsv_to_rgb(hue, 0.72 * saturation**0.8, 0.2 + 0.72 * value)
