"""Runs the chosen jobs and prints what was measured."""

import argparse
import json
import os
import sys
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path

from prettytable import PrettyTable

from benchmarks.speed_jobs import Job, JobContext, all_jobs
from benchmarks.speed_jobs.measuring import Measurement, in_own_process


@dataclass(frozen=True)
class Result:
    job: str
    ours: Measurement
    baseline: Measurement | None
    function: Measurement | None
    speedup: float | None
    memory_share: float | None
    targets: dict[str, bool]  # whether each was met


def main() -> None:
    jobs = all_jobs()
    listing = [
        f"  {job.name:<26}{job.summary}{' (only when named)' if job.only_when_named else ''}"
        for job in jobs.values()
    ]
    parser = argparse.ArgumentParser(
        description="Time each job beside its baseline, each in its own process.",
        epilog="\n".join(["jobs:", *listing]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("jobs", nargs="*", metavar="JOB", help="a job, or the start of several jobs' names")
    parser.add_argument("--device", default="cpu", help="for the jobs that run a model")
    parser.add_argument("--repeats", type=int, help="timed calls of each side; each job has its default")
    parser.add_argument("--format", choices=("table", "json"), default="table")
    arguments = parser.parse_args()
    if arguments.repeats is not None and arguments.repeats < 1:
        parser.error("--repeats must be 1 or more.")
    usual = [name for name, job in jobs.items() if not job.only_when_named]
    names = [] if arguments.jobs else usual
    for word in arguments.jobs:
        starting = [name for name in jobs if name.startswith(word)]
        if not starting:
            parser.error(f"no job '{word}'. Choose from: {', '.join(jobs)}.")
        if word in jobs:
            names.append(word)
        else:
            names += [name for name in starting if name in usual] or starting
    results: list[Result] = []
    try:
        results.extend(_run(jobs[name], arguments.device, arguments.repeats) for name in names)
    finally:  # a job that fails or is stopped does not lose those before it
        as_json = arguments.format == "json"
        print(json.dumps(list(map(asdict, results)), indent=2) if as_json else _table(results))


def _run(job: Job, device: str, repeats: int | None) -> Result:
    print(f"{job.name}: {job.summary}", file=sys.stderr)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["REID_BENCH_CACHE"] = str(Path(folder, "cache"))
        context = JobContext(Path(folder), device)
        in_own_process(job.name, "prepare", context, repeats)
        baseline = in_own_process(job.name, "baseline", context, repeats)
        ours = in_own_process(job.name, "ours", context, repeats)
        function = in_own_process(job.name, "function", context, repeats)
    assert ours is not None
    speedup = baseline.seconds / ours.seconds if baseline else None
    if baseline and baseline.images_per_second and ours.images_per_second:
        speedup = ours.images_per_second / baseline.images_per_second
    share = ours.added_gb / baseline.added_gb if baseline and baseline.added_gb else None
    targets = {}
    if target := job.speedup:
        targets[f"{target:.3g}x"] = speedup is not None and speedup >= target
    if job.memory_share:
        targets[f"{job.memory_share:g} of the memory"] = share is not None and share <= job.memory_share
    if job.seconds:
        targets[f"{job.seconds:g} s"] = ours.seconds <= job.seconds
    if job.peak_gb:
        targets[f"{job.peak_gb:g} GB"] = ours.peak_gb <= job.peak_gb
    print(f"  {ours.seconds:.3f} s", file=sys.stderr)
    return Result(job.name, ours, baseline, function, speedup, share, targets)


def _table(results: list[Result]) -> PrettyTable:
    table = PrettyTable(
        ["Job", "Side", "Median s", "CPU s", "Peak GB", "Added GB", "Figures", "Ratio", "Target"]
    )
    table.align = "l"
    for result in results:
        if result.baseline:
            table.add_row([result.job, "baseline", *_cells(result.baseline), "", ""])
        ratio = f"{result.speedup:.{1 if result.speedup >= 1 else 3}f}x" if result.speedup else ""
        targets = ", ".join(f"{name} {'met' if met else 'MISSED'}" for name, met in result.targets.items())
        table.add_row([result.job, "ours", *_cells(result.ours), ratio, targets], divider=not result.function)
        if result.function:
            table.add_row([result.job, "from Python", *_cells(result.function), "", ""], divider=True)
    return table


def _cells(side: Measurement) -> list[str]:
    rates = {"images/s": side.images_per_second, "GPU GB": side.gpu_peak_gb}
    figures = {name: value for name, value in rates.items() if value} | side.figures
    return [
        *(f"{value:.3f}" for value in (side.seconds, side.cpu_seconds, side.peak_gb, side.added_gb)),
        ", ".join(f"{name} {value:.2f}" for name, value in figures.items()),
    ]
