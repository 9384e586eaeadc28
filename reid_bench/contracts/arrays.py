"""Opens a `.npz` file that may be damaged."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import ZipFile, ZipInfo

from numpy.lib import format as npy
from numpy.lib.npyio import NpzFile

_MOST_DEFLATED = 1032  # no deflated data grows by more


@contextmanager
def open_npz(path: Path) -> Iterator[NpzFile[Any]]:
    """As `numpy.load`, without pickles. Raises `ValueError` if a header claims more than the file holds.

    NumPy allocates whatever a header claims before it reads any of the array.
    """
    with path.open("rb") as file, NpzFile(file, allow_pickle=False) as archive:
        assert archive.zip is not None
        most = _MOST_DEFLATED * os.fstat(file.fileno()).st_size
        for member in archive.zip.infolist():
            if member.filename.endswith(".npy") and _claimed(archive.zip, member) > min(
                member.file_size, most
            ):
                raise ValueError(f"the header of {member.filename} claims more values than the file holds")
        yield archive


def _claimed(archive: ZipFile, member: ZipInfo) -> int:
    """In bytes. Pickled objects have no fixed size, and are refused when they are read."""
    with archive.open(member) as stream:
        first = npy.read_magic(stream) == (1, 0)
        shape, _, dtype = (npy.read_array_header_1_0 if first else npy.read_array_header_2_0)(stream)
    return 0 if dtype.hasobject else math.prod(shape) * max(dtype.itemsize, 1)
