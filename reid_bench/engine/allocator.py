"""Keeps freed memory in the process while it trains, and frees a model once it is no longer used."""

import ctypes
import gc
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_MXFAST, _TRIM_THRESHOLD, _MMAP_THRESHOLD, _MMAP_MAX = 1, -1, -3, -4  # of mallopt(3)
# Without fast bins, the slivers beside an aligned block join it when it is freed, so it can be used again.
_KEEPING = {_MXFAST: 0, _MMAP_MAX: 0, _TRIM_THRESHOLD: -1}
# Once told anything, glibc stops raising its thresholds by itself. These are the highest that it reaches.
_USUAL = {_MXFAST: 128, _MMAP_MAX: 65536, _MMAP_THRESHOLD: 32 << 20, _TRIM_THRESHOLD: 64 << 20}


@contextmanager
def keeping_memory() -> Iterator[None]:
    """Within this block glibc keeps large freed blocks, and at its end it gives them back.

    Otherwise it returns each at once, and page faults on fresh activations cost up to 40% of a CPU step.
    """
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    for option, value in _KEEPING.items():
        libc.mallopt(option, value)
    try:
        yield
    finally:
        for option, value in _USUAL.items():
            libc.mallopt(option, value)
        libc.malloc_trim(0)


@contextmanager
def collecting_garbage() -> Iterator[None]:
    """At the end of this block, frees the unreachable objects that were made inside it, such as a model.

    A plain `gc.collect()` would also visit all of torch's objects, which takes about 0.3 s.
    """
    gc.freeze()
    try:
        yield
        gc.collect()
    finally:
        gc.unfreeze()
