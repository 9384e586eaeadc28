"""Decodes images and masks, and resizes them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile, ImageOps, UnidentifiedImageError

from reid_bench.contracts import Pixels, UserError
from reid_bench.data.mask_labels import mask_labels

MAX_PIXELS = 25_000_000
RESIZE_RULE = (
    "cv2.resize with INTER_AREA to (min(w, W), min(h, H)), then with INTER_LINEAR to (W, H), on 8-bit pixels"
)
_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "PPM")


def read_image(path: Path | str) -> Pixels:
    """Upright RGB [h,w,3]. A grey image of more than 8 bits is stretched over its own range."""
    with _opened(path) as image:
        if (deep := _deep_colour(image, path)) is not None and (deep == deep[..., :1]).all():
            return _stretched(deep[..., 0])
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith(("I", "F")):
            return _stretched(np.asarray(image))
        image.info.pop("transparency", None)
        return np.array(image if image.mode == "RGB" else image.convert("RGB"))


def read_mask(path: Path | str) -> Pixels:
    """Upright labels [h,w]: 0 is the background, and a plain silhouette is 1."""
    with _opened(path) as image:
        ImageOps.exif_transpose(image, in_place=True)
        return mask_labels(image, path)


def resize(image: Pixels, size: tuple[int, int]) -> Pixels:
    """To (height, width), by `RESIZE_RULE`: a side that shrinks is averaged, one that grows is bilinear."""
    import cv2

    height, width = size
    shrunk = (min(image.shape[1], width), min(image.shape[0], height))
    smaller = cv2.resize(image, shrunk, interpolation=cv2.INTER_AREA)
    return cast(Pixels, cv2.resize(smaller, (width, height), interpolation=cv2.INTER_LINEAR))


@contextmanager
def _opened(path: Path | str) -> Iterator[ImageFile.ImageFile]:
    too_large = f"over the limit of {MAX_PIXELS // 10**6} megapixels. Crop it to the person."
    try:
        # Given a name, Pillow maps a plain TIFF into memory and garbles one that is rotated.
        with open(path, "rb") as file, Image.open(file, formats=_FORMATS) as image:  # noqa: PTH123
            if image.width * image.height > MAX_PIXELS:
                raise UserError(f"{path}: {image.width} x {image.height} pixels is {too_large}")
            yield image
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise UserError(f"{path}: {too_large}") from error
    except UnidentifiedImageError as error:
        problem = (
            f"not a readable image ({', '.join(_FORMATS)})" if Path(path).stat().st_size else "an empty file"
        )
        raise UserError(f"{path}: {problem}. Replace it.") from error
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise unreadable(path, error) from error


def unreadable(path: Path | str, error: Exception) -> UserError:
    if isinstance(error, FileNotFoundError):
        return UserError(f"{path}: no such file. Restore it, or correct the list that names it.")
    if reason := getattr(error, "strerror", None):
        return UserError(f"{path}: cannot be read: {reason}. Check the path and its permissions.")
    return UserError(f"{path}: truncated or damaged ({error}). Copy it again.")


def _deep_colour(image: ImageFile.ImageFile, path: Path | str) -> NDArray[Any] | None:
    """The values of a 16-bit file with several channels, of which Pillow keeps only the upper byte."""
    if image.mode not in ("RGB", "RGBA") or not any(";16" in str(tile[3]) for tile in image.tile):
        return None
    import cv2

    image.load()  # refuses a truncated file
    values = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR)
    return values if values is not None and values.dtype == np.uint16 else None


def _stretched(values: NDArray[Any]) -> Pixels:
    """Coldest to 0 and warmest to 255, leaving out dead and hot pixels far from the middle 98%."""
    finite = values[np.isfinite(values)].astype(np.float64)
    if not finite.size:
        raise ValueError("it holds no finite value")
    low, high = np.percentile(finite, (1, 99), method="nearest")
    if reach := high - low:
        finite = finite[(finite >= low - reach) & (finite <= high + reach)]
    low, high = finite.min(), finite.max()
    grey = np.nan_to_num((values - low) * (255 / (high - low or 1))).clip(0, 255).round()
    return cast(Pixels, np.repeat(grey.astype(np.uint8)[..., None], 3, axis=2))
