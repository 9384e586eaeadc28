"""Identifies a picture by its pixels, whatever its file is called and however it was saved."""

import os
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from reid_bench.contracts import Pixels, UserError
from reid_bench.data.digest_cache import DigestCache
from reid_bench.data.fingerprint import BLOCK, Hasher
from reid_bench.data.images import read_image
from reid_bench.progress import progress
from reid_bench.storage import bytes_digest
from reid_bench.threads import in_threads

_EMPTY_FILE = bytes_digest(b"")


class Pictures(NamedTuple):
    """Digests by path. Equal `pixels` mean the same picture.

    A blank, empty or missing image shows nobody, so it equals only itself: it has no entry in `files`, and
    its `pixels` are a digest of its real path.
    """

    pixels: dict[str, str]
    files: dict[str, str]  # of the bytes, which still match where another JPEG decoder gives other pixels

    def is_decoded(self, path: str) -> bool:
        """Whether the image has been decoded, and is not blank."""
        return self.files.get(path, self.pixels[path]) != self.pixels[path]


def is_blank(image: Pixels) -> bool:
    """Whether it is one flat colour."""
    return bool(image.tobytes() == image[0, 0].tobytes() * (image.shape[0] * image.shape[1]))


def identify(root: Path, paths: Sequence[str]) -> Pictures:
    """Returns each picture's digests. Each distinct file is decoded once, and the result is cached."""
    hasher, cached = Hasher(root), DigestCache(root, "pixels")
    known = cached.read() | {_EMPTY_FILE: ""}
    real_folder = cache(lambda folder: os.path.realpath(root / folder))
    found, computed = Pictures({}, {}), dict[str, str]()
    with progress("comparing images", len(paths)) as advance:
        # By blocks, so that a file is still in memory when it is decoded, however large the dataset.
        for start in range(0, len(paths), BLOCK):
            files = {path: _file_digest(hasher, path) for path in paths[start : start + BLOCK]}
            new = {contents: path for path, contents in files.items() if contents not in known}
            decoded = in_threads(lambda each: _pixel_digest(root, *each), list(new.items()), 64)
            new = dict(zip(new, decoded, strict=True))
            known |= new
            computed |= new
            for path, contents in files.items():
                if known[contents]:
                    found.files[path] = contents
                found.pixels[path] = known[contents] or _place_digest(path, real_folder)
            advance(len(files))
    hasher.save()
    cached.add(computed)
    return found


def _file_digest(hasher: Hasher, path: str) -> str:
    """A file that cannot be read counts as empty: whoever needs its pixels reports it."""
    try:
        return hasher(path)
    except OSError, ValueError:
        return _EMPTY_FILE


def _pixel_digest(root: Path, contents: str, path: str) -> str:
    """Empty for a blank image. A file that cannot be decoded is known by its bytes."""
    try:
        image = read_image(root / path)
    except UserError:
        return contents
    return "" if is_blank(image) else bytes_digest(repr(image.shape).encode() + image.tobytes())


def _place_digest(path: str, real_folder: Callable[[str], str]) -> str:
    folder, slash, name = path.rpartition("/")
    real = f"{real_folder(folder + slash)}{os.sep}{name}"
    return bytes_digest(os.fsencode(os.path.realpath(real) if os.path.islink(real) else real))  # noqa: PTH114
