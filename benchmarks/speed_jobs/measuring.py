"""Times one side of a job in a fresh process."""

import os
import resource
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from typing import Literal

from benchmarks.speed_jobs import JobContext, all_jobs

Step = Literal["prepare", "baseline", "ours", "function"]


@dataclass(frozen=True)
class Measurement:
    seconds: float  # median
    cpu_seconds: float  # mean, over all threads and child processes
    images_per_second: float
    peak_gb: float  # of the process, or of its largest child
    added_gb: float  # by the work, above the peak of loading its inputs
    gpu_peak_gb: float
    figures: dict[str, float]


def in_own_process(name: str, step: Step, context: JobContext, repeats: int | None) -> Measurement | None:
    """Runs one step of a job in a new process. Returns None for `prepare`, and if the job lacks the step."""
    if getattr(all_jobs()[name], step) is None:
        return None
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(_measure, name, step, context, repeats).result()


def _measure(name: str, step: Step, context: JobContext, repeats: int | None) -> Measurement | None:
    job = all_jobs()[name]
    work = getattr(job, step)(context)
    if step == "prepare":
        return None
    loaded = _peak_gb()
    for _ in range(job.warmups):
        work()
    times, cpu = [], sum(os.times()[:4])
    for _ in range(repeats or job.repeats):
        _wait_for_gpu(context.device)
        begun = time.perf_counter()
        figures = work()
        gpu_peak = _wait_for_gpu(context.device)
        times.append(time.perf_counter() - begun)
    median = statistics.median(times)
    figures = dict(figures) if isinstance(figures, dict) else {}
    return Measurement(
        seconds=median,
        cpu_seconds=(sum(os.times()[:4]) - cpu) / len(times),
        images_per_second=figures.pop("rate", figures.pop("images", 0) / median),
        peak_gb=_peak_gb(),
        added_gb=_peak_gb() - loaded,
        gpu_peak_gb=gpu_peak,
        figures=figures,
    )


def _peak_gb() -> float:
    peak = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return peak * (1 if sys.platform == "darwin" else 1024) / 1e9


def _wait_for_gpu(device: str) -> float:
    """Waits for queued GPU work, and returns the GPU's peak memory in GB."""
    if not (device.startswith("cuda") and (torch := sys.modules.get("torch"))):
        return 0.0
    torch.cuda.synchronize(device)
    return float(torch.cuda.max_memory_allocated(device) / 1e9)
