"""Executes one run under its folder's lock, with a log file, and records any failure."""

import logging
import time
import traceback
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import torch
from filelock import FileLock, Timeout

from reid_bench.contracts import Split, UserError
from reid_bench.contracts.errors import described
from reid_bench.deploy.retesting import add_retest_scores
from reid_bench.engine.allocator import collecting_garbage, keeping_memory
from reid_bench.engine.curves import Diverged
from reid_bench.engine.distributed import Distributed
from reid_bench.engine.hardware import Hardware
from reid_bench.progress import log
from reid_bench.results.records import LOCK, LOG, RECORD, write_record
from reid_bench.results.retests import retest_files
from reid_bench.runner.outcomes import has_scores, is_done, is_trained, outcome
from reid_bench.runner.reranking import add_reranked_scores
from reid_bench.runner.retests import Retest
from reid_bench.runner.run import Run, score_again, train_and_evaluate
from reid_bench.runner.weights import weights_fault
from reid_bench.storage import CannotWrite, partial_files, writing


class DeviceLost(UserError):
    """After a fault in a kernel, CUDA refuses all further work from that process."""


def run_with_lock(
    run: Run,
    split: Split,
    out: Path,
    device: str,
    distributed: Distributed,
    *,
    wait: bool,
    fast: bool | None = None,
    retests: Sequence[Retest] = (),
) -> bool:
    """Trains and scores the run unless it is done. Returns False if it is locked and `wait` is off.

    The operating system releases the lock of a process that dies.
    """
    folder = out / run.id
    with ExitStack() as stack:
        locked = not distributed.is_rank_zero or _acquire_lock(stack, run, folder, wait)
        locked, done = distributed.broadcast((locked, is_done(folder, run.rerankers, retests)))
        if done or not locked:
            return done
        if distributed.is_rank_zero:
            with writing(folder):
                for stale in partial_files(folder):
                    stale.unlink(missing_ok=True)
                if not has_scores(folder):  # a finished run's scores stand until new ones replace them
                    (folder / RECORD).unlink(missing_ok=True)
                if not is_trained(folder):  # they are of weights that are about to be replaced
                    for stale in retest_files(folder):
                        stale.unlink(missing_ok=True)
                stack.enter_context(_logging_to(folder / LOG))
        with keeping_memory(), collecting_garbage():
            _run_or_record_failure(
                run,
                split,
                folder,
                Hardware.choose(device, run.config.train.precision, fast=fast),
                distributed,
                retests,
            )
    torch.cuda.empty_cache()
    return True


def _record_failure(run: Run, folder: Path, cause: str, details: str = "") -> None:
    with writing(folder / LOG), (folder / LOG).open("a", encoding="utf-8") as file:
        file.write(details)
    if not has_scores(folder):
        write_record(folder, run.record(status="failed", error=cause))
    log.error("%s: failed: %s. See %s", run.label, cause.rstrip("."), folder / LOG)


def record_lost_run(run: Run, folder: Path, cause: str, details: str = "") -> None:
    """Records a run as failed after its process died, unless another has taken it over or ended it."""
    with ExitStack() as stack:
        if _acquire_lock(stack, run, folder, wait=False) and outcome(folder) is None:
            _record_failure(run, folder, cause, details)


def _acquire_lock(stack: ExitStack, run: Run, folder: Path, wait: bool) -> bool:
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / LOCK)
        try:
            stack.enter_context(lock.acquire(blocking=False))
        except Timeout:
            if not wait:
                return False
            log.info("%s: waiting for the process that is training it", run.label)
            stack.enter_context(lock.acquire(poll_interval=0.5))
    return True


def _run_or_record_failure(
    run: Run,
    split: Split,
    folder: Path,
    hardware: Hardware,
    distributed: Distributed,
    retests: Sequence[Retest],
) -> None:
    log.info("%s: starting on %s in %s", run.label, hardware.device, hardware.precision)
    started = time.monotonic()
    try:
        if hardware.device.type == "cuda":
            torch.cuda.set_device(hardware.device)
        if distributed.broadcast(is_done(folder)):
            if not is_done(folder, run.rerankers):
                log.info("%s: re-ranking its stored features", run.label)
        elif distributed.broadcast(is_trained(folder)):
            log.info("%s: scoring its stored weights", run.label)
            distributed.on_rank_zero(lambda: score_again(run, split, folder, hardware))
        else:
            if has_scores(folder):
                log.warning("%s: %s, so it is trained again.", run.label, weights_fault(folder).rstrip("."))
            train_and_evaluate(run, split, folder, hardware, distributed)
        distributed.on_rank_zero(lambda: add_reranked_scores(run.rerankers, split, folder, run.label))
        distributed.on_rank_zero(lambda: add_retest_scores(retests, run, split, folder, hardware))
    except CannotWrite:
        raise
    except Exception as error:
        if distributed.is_rank_zero:
            _record_failure(run, folder, _cause(error), traceback.format_exc())
        if not distributed.all_failed():
            raise
        try:
            hardware.wait()
        except RuntimeError as lost:
            raise DeviceLost(
                f"{run.label} left {hardware.device} unusable. Mend it, or leave it out."
            ) from lost
    else:
        log.info("%s: done in %.0f s", run.label, time.monotonic() - started)


def _cause(error: Exception) -> str:
    """Returns the one line that the record and the tables show for a failure."""
    if isinstance(error, MemoryError | torch.OutOfMemoryError) or "can't allocate memory" in str(error):
        return "out of memory. Lower batch.people, batch.images or image_size, or use more devices"
    if type(error).__module__.startswith(("torch._dynamo", "torch._inductor")):
        return "torch.compile failed. Use --no-fast, without train.compile"
    return str(error).partition("\n")[0] if isinstance(error, UserError | Diverged) else described(error)


@contextmanager
def _logging_to(path: Path) -> Iterator[None]:
    handler = logging.FileHandler(path, encoding="utf-8")
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    level = log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
        with writing(path):
            handler.close()
