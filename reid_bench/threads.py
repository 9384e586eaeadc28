"""Spreads work over the cores: in threads if it releases the interpreter, and else in processes."""

import os
import pickle
import shutil
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from reid_bench.contracts import UserError


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_threads[T, R](
    work: Callable[[T], R], items: Sequence[T], chunk: int = 1, most: int = 8
) -> Iterator[R]:
    """`map`, in order, holding few results. Each of at `most` threads takes `chunk` items at a time."""
    workers = min(cores(), most)
    if len(items) <= chunk or workers == 1:
        yield from map(work, items)
        return
    pool = ThreadPoolExecutor(workers)
    try:
        yield from chain.from_iterable(_in_order(pool, workers, partial(_each, work), items, chunk))
    finally:
        pool.shutdown(cancel_futures=True)


def in_processes[T, R](work: Callable[[T], R], items: Sequence[T], chunk: int, most: int = 12) -> Iterator[R]:
    """As `in_threads`. `work` is pickled for each chunk, with all that it refers to.

    loky neither forks nor runs the caller's script again, so that needs no `__main__` guard. Results come
    back through a private folder: a pipe hands over 64 KB at a time, each behind the interpreter's lock.
    """
    from loky import ProcessPoolExecutor

    workers = min(cores(), most)
    one_thread = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")
    with (
        TemporaryDirectory(prefix="reid-bench-") as folder,
        ProcessPoolExecutor(
            workers, initializer=_serve, initargs=(os.getpid(), folder), env=one_thread
        ) as pool,
    ):
        try:
            for file in _in_order(pool, workers, partial(_each_to_file, folder, work), items, chunk):
                with file.open("rb") as written:
                    results = pickle.load(written)
                file.unlink()
                yield from results
        except BrokenExecutor as error:
            raise UserError("a worker process died, perhaps for lack of memory. Try again.") from error


def _in_order[T, R](
    pool: Executor, workers: int, work: Callable[[Sequence[T]], R], items: Sequence[T], chunk: int
) -> Iterator[R]:
    pending: deque[Future[R]] = deque()
    for start in range(0, len(items), chunk):
        pending.append(pool.submit(work, items[start : start + chunk]))
        if len(pending) > 2 * workers:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def _each[T, R](work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    return list(map(work, items))


def _each_to_file[T, R](folder: str, work: Callable[[T], R], items: Sequence[T]) -> Path:
    results, file = _each(work, items), Path(folder, uuid4().hex)
    try:
        with file.open("wb") as written:
            pickle.dump(results, written, protocol=5)
    except OSError as error:
        raise UserError(
            f"cannot write in {folder}: {error.strerror}. Set TMPDIR to another folder."
        ) from error
    return file


def _serve(parent: int, folder: str) -> None:
    """Leaves Ctrl-C to the parent, and ends this process if the parent is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":  # elsewhere a process keeps its dead parent's id
        threading.Thread(target=watch, daemon=True).start()
