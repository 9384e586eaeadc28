"""Knows a picture by its contents, whatever its file is called and however it was saved."""

import hashlib
import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from reid_bench.contracts import Pixels, UserError
from reid_bench.data.fingerprint import file_digests
from reid_bench.data.images import read_image
from reid_bench.data.memory import Memory
from reid_bench.progress import progress
from reid_bench.threads import in_threads

_EMPTY_FILE = hashlib.sha256().hexdigest()[:16]


class Pictures(NamedTuple):
    """Digests by path. Equal `pixels` mean the same picture.

    A blank, empty or missing image shows nobody, so it equals only itself: it has no entry in `files`, and
    its `pixels` are a digest of its real path.
    """

    pixels: dict[str, str]
    files: dict[str, str]  # of the bytes, which still match where another JPEG decoder gives other pixels


def is_blank(image: Pixels) -> bool:
    """Whether it is one flat colour."""
    return bool(image.tobytes() == image[0, 0].tobytes() * (image.shape[0] * image.shape[1]))


def identify(root: Path, paths: Sequence[str]) -> Pictures:
    """Decodes each distinct file once. The cache remembers the result."""
    files = file_digests(root, paths, strict=False)
    memory = Memory(root, "pixels")
    known = memory.recall()
    known[_EMPTY_FILE] = ""
    if new := {contents: path for path, contents in files.items() if contents not in known}:
        digests = in_threads(lambda each: _pixel_digest(root / each[1], each[0]), list(new.items()), 64)
        with progress("comparing images", len(new)) as advance:
            for contents, found in zip(new, digests, strict=True):
                new[contents] = found
                advance(1)
        memory.add(new)
        known |= new
    real_folder = cache(lambda folder: os.path.realpath(root / folder))
    pixels = {}
    for path in paths:
        if not (found := known[files.get(path, _EMPTY_FILE)]):
            files.pop(path, None)
            folder, slash, name = path.rpartition("/")
            real = f"{real_folder(folder + slash)}{os.sep}{name}"
            real = os.path.realpath(real) if os.path.islink(real) else real  # noqa: PTH114
            found = hashlib.sha256(os.fsencode(real)).hexdigest()[:16]
        pixels[path] = found
    return Pictures(pixels, files)


def _pixel_digest(file: Path, contents: str) -> str:
    """Empty for a blank image. A file that cannot be decoded is known by its bytes."""
    try:
        image = read_image(file)
    except UserError:
        return contents
    return (
        ""
        if is_blank(image)
        else hashlib.sha256(repr(image.shape).encode() + image.tobytes()).hexdigest()[:16]
    )
