"""How many runs train on one GPU at once, for `--jobs auto`. One small run leaves most of a GPU idle."""

import subprocess

import torch

from reid_bench.config.sections import Config
from reid_bench.config.source import has_file
from reid_bench.engine.fast.compiled import pixels_per_step
from reid_bench.runner.run import Run
from reid_bench.threads import cores

_SMALL_STEP = 128 * 128 * 64  # pixels: twice the small scale's usual batch
_JOB_MIB, _MOST_JOBS = 6 * 1024, 4  # what a small run may need, and runs on one GPU


def sharing_jobs(runs: list[Run], device: str) -> int:
    if not device.startswith("cuda") or not all(_is_small(run.config) for run in runs):
        return 1
    return max(1, min(len(runs), _MOST_JOBS, _shared_mib(device) // _JOB_MIB, cores() // 2))


def _is_small(config: Config) -> bool:
    """Whether it has a small batch, and only parts that another process can load."""
    return pixels_per_step(config) <= _SMALL_STEP and all(map(has_file, config.classes().values()))


def _shared_mib(device: str) -> int:
    """Returns the memory that is free for several processes. A GPU in exclusive mode admits only one."""
    gpu = f"--id=GPU-{torch.cuda.get_device_properties(device).uuid}"
    command = ["nvidia-smi", gpu, "--query-gpu=compute_mode,memory.free", "--format=csv,noheader,nounits"]
    try:
        mode, free = subprocess.run(command, capture_output=True, text=True, timeout=10).stdout.split(",")
        return int(free) if mode == "Default" else 0
    except OSError, ValueError, subprocess.TimeoutExpired:  # another maker's GPU, or a slice of one
        return 0
