"""`reid-bench run`. Its flags are the dataset's, `--dry-run`, and one for each field of `RunOptions`."""

import inspect
import shlex
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Exit, Option

from reid_bench import api
from reid_bench.cli import options
from reid_bench.contracts import DataSpec, UserError
from reid_bench.suites.run_options import PlanOptions, RunOptions, declared_options, parse_pairs

_ALL_SKIPPED = "every row is skipped, so nothing is trained or scored. Each row's note has the remedy."


def command(
    *,
    dataset: Annotated[
        str | None,
        Option(help="A registered dataset; see `list datasets`. Default: the suite's, or synthetic."),
    ] = None,
    root: options.Root = None,
    attributes: options.Attributes = None,
    masks: options.Masks = None,
    note: Annotated[
        str, Option(help="Printed with every score, such as that the infrared is simulated.")
    ] = "",
    split: Annotated[Literal["test", "val"] | None, options.SPLIT] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Check, list the runs and estimate the time.")] = False,
    **flags: Any,
) -> None:
    """Train and score a suite's rows, and print its leaderboards."""
    from reid_bench.suites.files import suite_data

    own = suite_data(flags["suite"])
    dataset = dataset or own.name
    split = split or (own.split if dataset == own.name else "test")
    changes = [change.strip() for change in flags["changes"] or []]
    of_dataset = parse_pairs([x.removeprefix("dataset.") for x in changes if x.startswith("dataset.")])
    flags["changes"] = [change for change in changes if not change.startswith("dataset.")]
    data = DataSpec(dataset, root, split, attributes, masks, note, dict(of_dataset))
    if dry_run:
        forecast = api.plan(data=data, **_keywords(PlanOptions, flags))
        print(forecast, flush=True)
        if all(run.state == "skipped" for run in forecast.runs):
            raise UserError(_ALL_SKIPPED)
        return
    try:
        outcome = api.run(data=data, **_keywords(RunOptions, flags))
    except KeyboardInterrupt as stop:
        print("stopped. The same command goes on from here.", file=sys.stderr)
        raise Exit(128 + getattr(stop, "number", 2)) from None
    if outcome.leaderboard is not None:
        print(outcome, flush=True)
        if not outcome.runs:
            raise UserError(_ALL_SKIPPED)
        out = shlex.quote(str(flags["out"]))
        print(f"Figures and an HTML page: {_program()} report {out}", file=sys.stderr)
        if outcome.failed:
            raise UserError(f"{len(outcome.failed)} of the runs failed. The same command tries them again.")


def _keywords(accepted: type[PlanOptions], flags: dict[str, Any]) -> dict[str, Any]:
    """Turns the flags' values into keywords of the API. A flag without a value is left to its default."""
    keywords = {}
    for name, option in declared_options(accepted).items():
        if (value := flags[name]) is not None:
            try:
                keywords[name] = option.parse(value) if option.parse else value
            except ValueError as error:
                raise UserError(f"{option.flag} {value}: {error}") from error
    return keywords


def _signature() -> inspect.Signature:
    """Returns `command`'s signature with `**flags` spelt out, in the order of `--help`. typer reads it."""
    *of_dataset, split, dry_run, _ = inspect.signature(command).parameters.values()
    fields, parameters = inspect.signature(RunOptions).parameters, []
    for name, option in options.RUN_OPTIONS.items():
        default = fields[name].default
        if default == ():
            default = None
        if name == "device":
            parameters.append(split)
        annotation = Annotated[option.flag_type, options.run_flag(name)]  # type: ignore[name-defined]
        parameters.append(inspect.Parameter(name, split.kind, default=default, annotation=annotation))
    suite, *others = parameters
    return inspect.Signature([suite, *of_dataset, *others, dry_run])


vars(command)["__signature__"] = _signature()


def _program() -> str:
    """Returns the name to type for this program, or its path if the environment is not activated."""
    import shutil

    beside = Path(sys.executable).with_name("reid-bench")
    if shutil.which("reid-bench") or not beside.exists():
        return "reid-bench"
    return shlex.quote(str(beside.relative_to(Path.cwd()) if beside.is_relative_to(Path.cwd()) else beside))
