"""Spreads work that releases the interpreter, such as decoding or array arithmetic, over the cores."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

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
    pending: deque[Future[list[R]]] = deque()
    pool = ThreadPoolExecutor(workers)
    try:
        for start in range(0, len(items), chunk):
            pending.append(pool.submit(list, map(work, items[start : start + chunk])))
            if len(pending) > 2 * workers:
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
