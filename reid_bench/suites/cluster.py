"""Runs as a Slurm job array over a shared output folder, through submitit."""

import subprocess
import time
from collections.abc import Mapping
from typing import Any

from reid_bench.contracts import UserError
from reid_bench.progress import log, progress
from reid_bench.results.records import RECORD
from reid_bench.suites.attempt import record_failure
from reid_bench.suites.preflight import outcome
from reid_bench.suites.task import Task, start_worker

DEFAULTS = {"time": 24 * 60, "cpus_per_task": 4, "gpus_per_node": 1, "job_name": "reid-bench"}


class _Job:
    def __call__(self, task: Task, device: str) -> None:
        start_worker()
        task(device)

    def checkpoint(self, task: Task, device: str) -> Any:
        """submitit calls this on pre-emption or at the time limit. The new job resumes the run."""
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self, task, device)


def run_on_cluster(
    tasks: list[Task], device: str, options: Mapping[str, Any], cluster: str = "slurm"
) -> None:
    """Submits and waits. The jobs go on if this process is stopped. `cluster` may be submitit's `local`."""
    executor = _executor(tasks[0], device, options, cluster)
    for task in tasks:
        if (record := outcome(task.out / task.run.id)) and record.status == "failed":
            (task.out / task.run.id / RECORD).unlink(missing_ok=True)
    try:
        jobs = executor.map_array(_Job(), tasks, [device] * len(tasks))
    except RuntimeError as error:
        cause = str(error).strip().splitlines()[0]
        raise UserError(
            f"Slurm refused the jobs ({cause}). Change the request with --slurm KEY=VALUE."
        ) from error
    log.info("submitted %d jobs, from %s on. They go on if you stop this command.", len(jobs), jobs[0].job_id)
    waiting = {job.job_id: (job, task) for job, task in zip(jobs, tasks, strict=True)}
    with progress("waiting for the jobs", len(jobs)) as advance:
        while waiting:
            time.sleep(1 if cluster == "local" else 10)
            for name in _ended([job for job, _ in waiting.values()], cluster):
                job, task = waiting.pop(name)
                advance(1)
                folder = task.out / task.run.id
                if outcome(folder) is None:
                    folder.mkdir(exist_ok=True)
                    record_failure(task.run, folder, f"job {name} ended without a result", job.stderr() or "")


def _ended(jobs: list[Any], cluster: str) -> list[str]:
    if cluster == "local":
        return [job.job_id for job in jobs if job.done()]
    # submitit would ask sacct, which knows nothing on a cluster without accounting.
    queue = subprocess.run(
        ["squeue", "--me", "--noheader", "--array", "--format=%i"], capture_output=True, text=True
    )
    return [] if queue.returncode else [job.job_id for job in jobs if job.job_id not in queue.stdout.split()]


def _executor(task: Task, device: str, options: Mapping[str, Any], cluster: str) -> Any:
    try:
        import submitit
    except ImportError as error:
        raise UserError("--executor slurm needs submitit: pip install submitit") from error
    folder = task.out / "slurm"
    if cluster == "local":
        local = submitit.LocalExecutor(folder)
        local.update_parameters(timeout_min=DEFAULTS["time"])
        return local
    if submitit.SlurmExecutor.affinity() < 0:
        raise UserError("--executor slurm: Slurm's commands are not here. Run this on a login node.")
    executor = submitit.SlurmExecutor(folder, max_num_timeout=20)
    settings = DEFAULTS | dict(options)
    if device == "cpu" or "gres" in options:
        settings["gpus_per_node"] = options.get("gpus_per_node")
    try:
        executor.update_parameters(**{key: value for key, value in settings.items() if value is not None})
    except ValueError as error:
        raise UserError(f"--slurm: {' '.join(str(error).split())}") from error
    return executor
