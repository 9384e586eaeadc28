"""Cutting a large matrix into blocks, and working on them in threads."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from threading import Lock

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from reid_bench.contracts import Indices
from reid_bench.threads import cores, in_threads

Distances = NDArray[np.float32]  # [queries, gallery]
Reader = Callable[[Indices, Indices], Callable[[slice], Distances]]  # gives a few of the rows at a time

IN_CACHE = 1 << 19  # entries of a block that is passed over several times
IN_MEMORY = 1 << 25  # entries of a block of distances: tall enough for a fast matrix product
MOST_THREADS = 16  # of a product. Each holds up to 20 MB

_limiting = Lock()  # OpenBLAS's number of threads belongs to the whole process


def blocks(rows: int, width: int, entries: int) -> Iterator[slice]:
    """Slices that cover `rows`, each with about that many entries and at least one row."""
    step = max(1, entries // max(1, width))
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def compact(indices: Indices) -> Indices | slice:
    """Returns a slice if the indices are consecutive, since that selects rows without a copy."""
    if len(indices) and (np.diff(indices) == 1).all():
        return slice(indices[0], indices[-1] + 1)
    return indices


def each_block[T](
    work: Callable[[slice, Distances], T], reader: Reader, rows: Indices, columns: Indices, entries: int
) -> Iterator[T]:
    """Calls `work(rows, distances)` in threads, on blocks of about `entries`. It must not write to them."""

    def call(start: int, read: Callable[[slice], Distances], part: slice) -> T:
        return work(slice(start + part.start, start + part.stop), read(part))

    for tall in blocks(len(rows), len(columns), IN_MEMORY):
        parts = list(blocks(tall.stop - tall.start, len(columns), entries))
        yield from in_threads(partial(call, tall.start, reader(rows[tall], columns)), parts)


def multiply_tiles[T](work: Callable[[T], None], tiles: Iterable[T]) -> None:
    """Calls `work` on the tiles in threads, with the BLAS held to one thread in each.

    The BLAS's own threads would be idle while a product is scaled and stored.
    """

    def alone(tile: T) -> None:
        with _blas().limit(limits=1):  # MKL and OpenMP keep this setting for each thread
            work(tile)

    with _limiting:
        threads = max((library["num_threads"] for library in _blas().info()), default=cores())
        with _blas().limit(limits=1):
            list(in_threads(alone, list(tiles), most=min(threads, MOST_THREADS)))


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
