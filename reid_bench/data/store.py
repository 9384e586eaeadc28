"""One array of pixels on disk, written once and mapped by any number of processes."""

import math
import shutil
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from reid_bench.contracts import Indices, Pixels
from reid_bench.data.exclusive import exclusive
from reid_bench.progress import progress
from reid_bench.storage import CannotWrite, atomic

KEPT_DAYS = 30


@dataclass(frozen=True, eq=False)
class Store:
    """Gives fresh arrays [n,H,W,C] for positions in a split's samples. Pickles without its pixels."""

    file: Path
    shape: tuple[int, ...]
    train_rows: Indices
    test_rows: Indices

    def train(self, indices: Indices | Sequence[int]) -> Pixels:
        return self._pixels[self.train_rows[np.asarray(indices, np.intp)]]

    def test(self, indices: Indices | Sequence[int]) -> Pixels:
        return self._pixels[self.test_rows[np.asarray(indices, np.intp)]]

    @cached_property
    def _pixels(self) -> Pixels:
        return np.asarray(np.memmap(self.file, np.uint8, "r", shape=self.shape))

    def __reduce__(self) -> tuple[Any, ...]:
        return Store, tuple(getattr(self, field.name) for field in fields(self))

    def filled(self, rows: Callable[[], Iterable[Pixels]], activity: str) -> "Store":
        """Writes the file unless it is there. It replaces its neighbours, which are its older versions."""
        if not self._complete():
            with exclusive(self.file.parent):
                if not self._complete():
                    self._write(rows, activity)
        with suppress(OSError):  # a cache that others filled may be read-only
            self.file.touch()
        _ = self._pixels  # once mapped, it outlives a newer version
        return self

    def _complete(self) -> bool:
        return self.file.is_file() and self.file.stat().st_size == math.prod(self.shape)

    def _write(self, rows: Callable[[], Iterable[Pixels]], activity: str) -> None:
        folder, needed = self.file.parent, math.prod(self.shape)
        for other in folder.parent.glob("*/*.pixels"):
            with suppress(OSError):
                if other.parent == folder or time.time() - other.stat().st_mtime > KEPT_DAYS * 86400:
                    other.unlink()
        if (free := shutil.disk_usage(folder).free) < needed:
            raise CannotWrite(
                f"cannot write {folder}: {activity} needs {needed / 1e6:,.0f} MB "
                f"and {free / 1e6:,.0f} MB are free. "
                "Free some space or set REID_BENCH_CACHE to a folder on a larger disk."
            )
        source = rows()
        # Plain writes: a full disk is then an error, where a write through a map would kill the process.
        with (
            atomic(self.file) as partial,
            partial.open("wb") as file,
            progress(activity, self.shape[0]) as advance,
        ):
            for row in source:
                file.write(np.ascontiguousarray(row).data)
                advance(1)
