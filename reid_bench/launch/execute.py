"""Chooses where a plan's runs are executed: in this process, in worker processes or on Slurm."""

from reid_bench.config.source import has_file
from reid_bench.contracts import UserError
from reid_bench.engine.distributed import Distributed, init_distributed, own_device, under_torchrun
from reid_bench.engine.hardware import Hardware
from reid_bench.engine.interrupts import interrupt, on_stop_signal
from reid_bench.launch.cluster import run_on_cluster
from reid_bench.launch.locked_run import DeviceLost, run_with_lock
from reid_bench.launch.sharing import sharing_jobs
from reid_bench.launch.task import Task, check_unchanged
from reid_bench.launch.workers import run_in_workers, worker_devices
from reid_bench.progress import log
from reid_bench.runner.run import Run
from reid_bench.suites.plan import Plan
from reid_bench.suites.run_options import RunOptions


def setup_distributed(options: RunOptions) -> Distributed:
    """Checks the choice of devices, and joins the other processes if `torchrun` started this one."""
    device, jobs, executor = options.device, options.least_jobs, options.executor
    if under_torchrun() and (jobs > 1 or executor != "local"):
        raise UserError("torchrun trains one run at a time. Leave out --jobs and --executor.")
    if executor == "slurm":
        return Distributed()
    chosen = [Hardware.choose(name) for name in worker_devices(own_device(device), jobs)]
    return init_distributed(chosen[0].device)


def execute(plan: Plan, options: RunOptions, distributed: Distributed) -> None:
    """Trains and scores the runs that are not done yet."""
    device, executor = options.device, options.executor
    pending = [plan.runs[name] for name in distributed.broadcast([run.id for run in plan.pending()])]
    log.info("%d runs: %d done, %d to do", len(plan.runs), len(plan.runs) - len(pending), len(pending))
    if not pending:
        return
    tasks = [
        Task(run, plan.out.resolve(), tuple(plan.plugins), options.fast, tuple(plan.retests))
        for run in pending
    ]
    jobs = options.least_jobs
    if options.jobs == "auto" and executor == "local" and not under_torchrun():
        device = worker_devices(device, 1)[0]
        jobs = sharing_jobs(pending, device)
    if executor == "slurm" or jobs > 1:
        _refuse_notebook_parts(pending)
    with on_stop_signal(interrupt):
        if executor == "slurm":
            run_on_cluster(tasks, device, options.slurm or {})
        elif jobs > 1:
            # A table's largest rows tend to come last. Starting with them leaves fewer jobs idle at the end.
            run_in_workers(tasks[::-1], worker_devices(device, min(jobs, len(plan.runs))))
        else:
            _run_here(plan, tasks, worker_devices(own_device(device), 1)[0], distributed)
    distributed.any_rank(True)  # a barrier: no process leaves before the others


def _run_here(plan: Plan, tasks: list[Task], device: str, distributed: Distributed) -> None:
    queue = [(task, False) for task in tasks]  # each task, and whether to wait for its lock
    while queue:
        task, wait = queue.pop(0)
        check_unchanged(task.run, plan.splits[task.run.trial])
        try:
            if not run_with_lock(
                task.run,
                plan.splits[task.run.trial],
                plan.out,
                device,
                distributed,
                wait=wait,
                fast=task.fast,
                retests=task.retests,
            ):
                queue.append((task, True))  # another process has its lock: come back to it last
        except DeviceLost:
            if distributed.world_size > 1:
                raise
            run_in_workers([task for task, _ in queue], [device])
            return


def _refuse_notebook_parts(runs: list[Run]) -> None:
    for run in runs:
        for place, part in run.config.classes().items():
            if not has_file(part):
                raise UserError(
                    f"{place}: other processes cannot load {part.__name__}. Put it in a plugin file."
                )
