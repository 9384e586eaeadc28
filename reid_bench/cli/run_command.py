import shlex
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Exit, Option

from reid_bench import api
from reid_bench.cli import options
from reid_bench.contracts import DataSpec, UserError

_ALL_SKIPPED = "every row is skipped, so nothing is trained or scored. Each row's note has the remedy."


def command(
    suite: Annotated[str, Option(help="A built-in suite (see `list suites`) or a YAML file.")],
    dataset: options.DatasetName = "synthetic",
    root: options.Root = None,
    attributes: options.Attributes = None,
    masks: options.Masks = None,
    note: Annotated[
        str, Option(help="Printed with every score, such as that the infrared is simulated.")
    ] = "",
    scale: Annotated[str | None, Option(help="small or paper. The default depends on the dataset.")] = None,
    rows: Annotated[str | None, Option(help="Only these rows: LABEL,LABEL.")] = None,
    seeds: Annotated[str, Option(help="One training for each: 0,1,2.")] = "0",
    trials: Annotated[str | None, Option(help="Only these of the dataset's trials: 1,2.")] = None,
    steps: Annotated[int | None, Option(min=0, help="Optimiser steps of every row; schedules scale.")] = None,
    changes: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Changes every row. Repeatable.")
    ] = None,
    plugin: options.Plugins = None,
    split: options.SplitName = "test",
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    out: Annotated[Path, Option(help="Where runs are kept.")] = Path("runs"),
    jobs: Annotated[int, Option(min=1, help="Runs at once on this machine, a GPU each in turn.")] = 1,
    executor: Annotated[Literal["local", "slurm"], Option(help="slurm submits a job array.")] = "local",
    slurm: Annotated[
        list[str] | None, Option(metavar="KEY=VALUE", help="For sbatch, such as partition=gpu. Repeatable.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Check, list the runs and estimate the time.")] = False,
) -> None:
    """Train and score a suite's rows, and print its leaderboards."""
    from reid_bench.config.changes import parse_change

    own = [change.strip() for change in changes or []]
    of_dataset = dict(parse_change(x.removeprefix("dataset.")) for x in own if x.startswith("dataset."))
    data = DataSpec(dataset, root, split, attributes, masks, note, of_dataset)
    request: dict[str, Any] = {
        "scale": scale,
        "rows": None if rows is None else [label.strip() for label in rows.strip(", ").split(",")],
        "seeds": _numbers("--seeds", seeds),
        "trials": None if trials is None else _numbers("--trials", trials),
        "steps": steps,
        "changes": [change for change in own if not change.startswith("dataset.")],
        "plugins": plugin or [],
        "device": device,
        "precision": precision,
        "out": out,
    }
    if dry_run:
        forecast = api.plan(suite, data, **request)
        print(forecast, flush=True)
        if all(run.state == "skipped" for run in forecast.runs):
            raise UserError(_ALL_SKIPPED)
        return
    try:
        sbatch = dict(map(parse_change, slurm or []))
        outcome = api.run(suite, data, **request, jobs=jobs, executor=executor, slurm=sbatch)
    except KeyboardInterrupt as stop:
        print("stopped. The same command goes on from here.", file=sys.stderr)
        raise Exit(128 + getattr(stop, "number", 2)) from None
    if outcome.leaderboard is not None:
        print(outcome, flush=True)
        if not outcome.runs:
            raise UserError(_ALL_SKIPPED)
        print(f"Figures and an HTML page: {_program()} report {shlex.quote(str(out))}", file=sys.stderr)
        if outcome.failed:
            raise UserError(f"{len(outcome.failed)} of the runs failed. The same command tries them again.")


def _numbers(option: str, text: str) -> list[int]:
    words = text.replace(",", " ").split()
    if not words or not all(word.isdecimal() for word in words):
        raise UserError(f"{option} {text}: write whole numbers with commas between them, such as 1,2,3.")
    return [int(word) for word in words]


def _program() -> str:
    """How to call us again, also from an environment that has not been activated."""
    import shutil

    beside = Path(sys.executable).with_name("reid-bench")
    if shutil.which("reid-bench") or not beside.exists():
        return "reid-bench"
    return shlex.quote(str(beside.relative_to(Path.cwd()) if beside.is_relative_to(Path.cwd()) else beside))
