"""One array of pixels on disk, written once and mapped by any number of processes.

The file ends with a CRC-32 of each row. A row is checked when it is first read, so that opening a large
store costs nothing, and a damaged store is made again there and then.
"""

import math
import shutil
import time
import zlib
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from reid_bench.contracts import Indices, Pixels, UserError
from reid_bench.data.exclusive import exclusive
from reid_bench.progress import log, progress
from reid_bench.storage import CannotWrite, atomic, is_digest

KEPT_DAYS = 30
_CRC = np.dtype("<u4")
Rows = Callable[[], Iterable[Pixels]]


class Store:
    """Gives fresh arrays [n,H,W,C] for positions in a split's samples. Pickles without its pixels."""

    def __init__(self, file: Path, shape: tuple[int, ...], train_rows: Indices, test_rows: Indices) -> None:
        self.file, self.shape, self.train_rows, self.test_rows = file, shape, train_rows, test_rows
        self._size = math.prod(shape) + shape[0] * _CRC.itemsize
        self._source: tuple[Rows, str] | None = None
        self._mapped: _Mapped | None = None

    def train(self, indices: Indices | Sequence[int]) -> Pixels:
        return self._read(self.train_rows[np.asarray(indices, np.intp)])

    def test(self, indices: Indices | Sequence[int]) -> Pixels:
        return self._read(self.test_rows[np.asarray(indices, np.intp)])

    def __reduce__(self) -> tuple[Any, ...]:
        return Store, (self.file, self.shape, self.train_rows, self.test_rows)

    def filled(self, rows: Rows, activity: str) -> Store:
        """Writes the file if it is missing, deleting older versions beside it, and returns this store."""
        self._source = rows, activity
        if not self._complete():
            with exclusive(self.file.parent):
                if not self._complete():
                    if self.file.exists():
                        self._warn(activity)
                    self._write(rows, activity)
        with suppress(OSError):  # a cache that others filled may be read-only
            self.file.touch()
        self._mapped = _Mapped(self.file, self.shape)  # once mapped, it outlives a newer version
        return self

    def _read(self, rows: Indices) -> Pixels:
        self._mapped = self._mapped or _Mapped(self.file, self.shape)
        pixels = self._mapped.read(rows)
        if pixels is None and self._source:
            self._mapped = None  # which lets the file's space be freed
            with exclusive(self.file.parent):
                # Another process may have mended it meanwhile.
                if not self._complete() or _Mapped(self.file, self.shape).read(rows) is None:
                    self._warn(self._source[1])
                    with ThreadPoolExecutor(1) as thread:  # a new thread is outside the reader's autocast
                        thread.submit(self._write, *self._source).result()
                self._mapped = _Mapped(self.file, self.shape)
            pixels = self._mapped.read(rows)
        if pixels is None:
            raise UserError(f"{self.file} is damaged. Delete it, or set REID_BENCH_CACHE to a sound disk.")
        return pixels

    def _complete(self) -> bool:
        return self.file.is_file() and self.file.stat().st_size == self._size

    def _warn(self, activity: str) -> None:
        log.warning("%s is damaged: %s again.", self.file, activity)

    def _write(self, rows: Rows, activity: str) -> None:
        folder = self.file.parent
        for other in folder.parent.glob("*/*.pixels"):
            with suppress(OSError):
                outdated = other.parent == folder or time.time() - other.stat().st_mtime > KEPT_DAYS * 86400
                if outdated and is_digest(other.stem):
                    other.unlink()
        if (free := shutil.disk_usage(folder).free) < self._size:
            raise CannotWrite(
                f"cannot write {folder}: {activity} needs {self._size / 1e6:,.0f} MB "
                f"and {free / 1e6:,.0f} MB are free. "
                "Free some space or set REID_BENCH_CACHE to a folder on a larger disk."
            )
        source, checksums = rows(), list[int]()
        # Plain writes: a full disk is then an error, where a write through a map would kill the process.
        with (
            atomic(self.file) as partial,
            partial.open("wb") as file,
            progress(activity, self.shape[0]) as advance,
        ):
            for row in map(np.ascontiguousarray, source):
                file.write(row.data)
                checksums.append(_checksum(row, len(checksums)))
                advance(1)
            file.write(np.array(checksums, _CRC).data)


class _Mapped:
    def __init__(self, file: Path, shape: tuple[int, ...]) -> None:
        content, end = np.asarray(np.memmap(file, np.uint8, "r")), math.prod(shape)
        self.pixels, self.checksums = content[:end].reshape(shape), content[end:].view(_CRC)
        self.checked = np.zeros(shape[0], bool)

    def read(self, rows: Indices) -> Pixels | None:
        """None if one of the rows is damaged."""
        pixels: Pixels = self.pixels[rows]
        for n in np.flatnonzero(~self.checked[rows]).tolist():
            if _checksum(pixels[n], int(rows[n])) != self.checksums[rows[n]]:
                return None
        self.checked[rows] = True
        return pixels


def _checksum(row: Pixels, position: int) -> int:
    return zlib.crc32(row.data, position)
