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


class _CheckedFile(NpzFile[Any]):
    most = 0  # bytes that the file can hold

    def __getitem__(self, key: str) -> Any:
        assert self.zip is not None
        for member in self.zip.infolist():
            named = member.filename in (key, f"{key}.npy") and member.filename.endswith(".npy")
            if named and _claimed(self.zip, member) > min(member.file_size, self.most):
                raise ValueError(f"the header of {member.filename} claims more values than the file holds")
        return super().__getitem__(key)


@contextmanager
def open_npz(path: Path) -> Iterator[NpzFile[Any]]:
    """As `numpy.load`, without pickles. Reading an array raises `ValueError` if its header claims too much.

    NumPy allocates whatever a header claims before it reads any of the array.
    """
    with path.open("rb") as file, _CheckedFile(file, allow_pickle=False) as archive:
        archive.most = _MOST_DEFLATED * os.fstat(file.fileno()).st_size
        yield archive


def _claimed(archive: ZipFile, member: ZipInfo) -> int:
    """In bytes. Pickled objects have no fixed size, and are refused when they are read."""
    with archive.open(member) as stream:
        first = npy.read_magic(stream) == (1, 0)
        shape, _, dtype = (npy.read_array_header_1_0 if first else npy.read_array_header_2_0)(stream)
    return 0 if dtype.hasobject else math.prod(shape) * max(dtype.itemsize, 1)
