"""The jobs of `benchmarks/speed.py`. Any module in this folder may list some in `JOBS`.

Every measuring process imports all these modules, so they import torch and the like inside their functions.
"""

import importlib
import pkgutil
import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path


@dataclass(frozen=True)
class JobContext:
    folder: Path  # scratch space, shared by a job's processes
    device: str
    exit_stack: ExitStack = field(default_factory=ExitStack)  # contexts that last as long as a side's process


# The part that is timed. It may return a dict of figures to print, with its `images` or their `rate`.
Work = Callable[[], object]
Setup = Callable[[JobContext], Work]  # loads the inputs, untimed, and returns the work


@dataclass(frozen=True)
class Job:
    name: str
    summary: str
    ours: Setup
    baseline: Setup | None = None
    prepare: Callable[[JobContext], object] | None = None  # writes the inputs, in a process of its own
    function: Setup | None = None  # where ours is a command: the same through the Python API
    speedup: float | None = None  # target: at least this many times as fast as the baseline
    memory_share: float | None = None  # target: the work adds at most this share of what the baseline's adds
    seconds: float | None = None  # target: at most this long
    peak_gb: float | None = None  # target: the process's peak memory
    warmups: int = 1
    repeats: int = 5
    only_when_named: bool = False


one_shot_job = partial(Job, warmups=0, repeats=1, only_when_named=True)


def all_jobs() -> dict[str, Job]:
    modules = (
        importlib.import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__)
    )
    return {job.name: job for module in modules for job in getattr(module, "JOBS", ())}


def cli_process(*arguments: object) -> Work:
    """Returns work that runs a `reid-bench` command in a new process."""
    command = [sys.executable, "-c", "from reid_bench.cli import main; main()", *map(str, arguments)]
    return lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
