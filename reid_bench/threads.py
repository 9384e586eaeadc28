"""Spreads work over the cores: in threads if it releases the interpreter, and else in processes."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from typing import TypeVar

from reid_bench.contracts import UserError

T = TypeVar("T")
R = TypeVar("R")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_threads(work: Callable[[T], R], items: Sequence[T], chunk: int = 1, most: int = 8) -> Iterator[R]:
    """`map`, in order, holding few results. Each of at `most` threads takes `chunk` items at a time."""
    workers = min(cores(), most)
    if len(items) <= chunk or workers == 1:
        yield from map(work, items)
        return
    pool = ThreadPoolExecutor(workers)
    try:
        yield from _in_order(pool, workers, work, items, chunk)
    finally:
        pool.shutdown(cancel_futures=True)


def in_processes(work: Callable[[T], R], items: Sequence[T], chunk: int, most: int = 12) -> Iterator[R]:
    """As `in_threads`. `work` is pickled for each chunk, with all that it refers to.

    loky neither forks nor runs the caller's script again, so that needs no `__main__` guard.
    """
    from loky import ProcessPoolExecutor

    workers = min(cores(), most)
    one_thread = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")
    with ProcessPoolExecutor(workers, initializer=_serve, initargs=(os.getpid(),), env=one_thread) as pool:
        try:
            yield from _in_order(pool, workers, work, items, chunk)
        except BrokenExecutor as error:
            raise UserError("a worker process died, perhaps for lack of memory. Try again.") from error


def _in_order(
    pool: Executor, workers: int, work: Callable[[T], R], items: Sequence[T], chunk: int
) -> Iterator[R]:
    pending: deque[Future[list[R]]] = deque()
    for start in range(0, len(items), chunk):
        pending.append(pool.submit(_each, work, items[start : start + chunk]))
        if len(pending) > 2 * workers:
            yield from pending.popleft().result()
    while pending:
        yield from pending.popleft().result()


def _each(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    return list(map(work, items))


def _serve(parent: int) -> None:
    """Leaves Ctrl-C to the parent, and ends this process if the parent is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":  # elsewhere a process keeps its dead parent's id
        threading.Thread(target=watch, daemon=True).start()
