"""Chooses between threads and processes for work on many image files."""

from collections.abc import Callable, Iterator, Sequence
from multiprocessing import current_process

from reid_bench.config.source import patches_code
from reid_bench.contracts import ContourDetector
from reid_bench.registry.sources import BUILT_IN
from reid_bench.threads import cores, in_processes, in_threads

MANY = 4000  # files. With fewer, starting the processes takes longer than they save


def decoded[T, R](work: Callable[[T], R], items: Sequence[T], *, portable: bool = True) -> Iterator[R]:
    """`map`, in order. Much of decoding a small crop holds the interpreter's lock, so threads scale badly.

    `portable` says that `work` is cheap to pickle and runs no plugin's code, which a new process would lack.
    """
    may_start = cores() > 1 and not current_process().daemon  # as a worker of multiprocessing.Pool is
    if portable and len(items) >= MANY and may_start and not patches_code():
        return in_processes(work, items, chunk=64)
    return in_threads(work, items, chunk=16)


def read_and_detect[T, B, R](
    read: Callable[[T], B],
    detect: Callable[[B], R],
    items: Sequence[T],
    detector: ContourDetector | None,
    *,
    portable: bool = True,
) -> Iterator[R]:
    """Reads in parallel. Detects there too if the detector allows it, and else in the caller's thread."""
    if detector is None or detector.threadsafe:
        built_in = detector is None or type(detector).__module__.startswith(f"{BUILT_IN}.")
        return decoded(lambda item: detect(read(item)), items, portable=portable and built_in)
    return map(detect, in_threads(read, items, chunk=2))
