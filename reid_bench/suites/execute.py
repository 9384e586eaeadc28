"""Gets a plan's runs done: here, in workers or on a cluster."""

from collections.abc import Mapping
from typing import Any, Literal

from reid_bench.contracts import UserError
from reid_bench.engine.hardware import Hardware
from reid_bench.engine.interrupts import interrupt, on_stop_signal
from reid_bench.engine.team import Team, join_team, launched_in_team, own_device
from reid_bench.progress import log
from reid_bench.results.index import update_index
from reid_bench.suites.attempt import attempt
from reid_bench.suites.cluster import run_on_cluster
from reid_bench.suites.plan import Plan
from reid_bench.suites.task import Task
from reid_bench.suites.workers import run_in_workers, worker_devices

Executor = Literal["local", "slurm"]


def team_for(device: str, jobs: int, executor: Executor) -> Team:
    """Checks the choice of devices, and joins the other processes if `torchrun` started this one."""
    if executor == "slurm" and jobs > 1:
        raise UserError("--jobs is for one machine. On Slurm, use --slurm array_parallelism=N.")
    if launched_in_team() and (jobs > 1 or executor != "local"):
        raise UserError("torchrun trains one run at a time. Leave out --jobs and --executor.")
    if executor == "slurm":
        return Team()
    chosen = [Hardware.choose(name) for name in worker_devices(own_device(device), jobs)]
    return join_team(chosen[0].device)


def execute(
    plan: Plan, device: str, jobs: int, executor: Executor, slurm: Mapping[str, Any], team: Team
) -> None:
    if team.leads:
        update_index(plan.out, plan.entries)
    pending = [plan.runs[name] for name in team.from_leader([run.id for run in plan.pending()])]
    log.info("%d runs: %d done, %d to do", len(plan.runs), len(plan.runs) - len(pending), len(pending))
    if not pending:
        return
    tasks = [Task(run, plan.out.resolve(), tuple(plan.plugins)) for run in pending]
    with on_stop_signal(interrupt):
        if executor == "slurm":
            run_on_cluster(tasks, device, slurm)
        elif jobs > 1:
            run_in_workers(tasks, worker_devices(device, jobs))
        else:
            here = worker_devices(own_device(device), 1)[0]
            for wait in (False, True):  # runs that another process holds are left to the end
                pending = [
                    run
                    for run in pending
                    if not attempt(run, plan.splits[run.trial], plan.out, here, team, wait=wait)
                ]
    team.anyone(True)
