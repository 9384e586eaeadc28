"""From a user's request to the runs that it needs, with every mistake found before any training."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from reid_bench.config.sections import Config
from reid_bench.contracts import DataSpec, Split, Unavailable, UserError
from reid_bench.data.fingerprint import fingerprint
from reid_bench.data.splits import load_split, open_dataset
from reid_bench.engine.identity import run_id, setup_digest
from reid_bench.engine.lineage import trained_before
from reid_bench.engine.run import Run
from reid_bench.engine.supply import check_supply, conditions, training_steps
from reid_bench.registry import load_plugin
from reid_bench.results.index import Entry, RunRef
from reid_bench.storage import digest
from reid_bench.suites.files import locate, read_scale, read_suite
from reid_bench.suites.outcomes import is_done
from reid_bench.suites.preflight import try_building
from reid_bench.suites.rows import Row, configs, in_row, selected, suite_rows


@dataclass(frozen=True)
class Request:
    suite: str | Path
    data: DataSpec
    out: Path
    scale: str | None = None
    rows: Sequence[str] | None = None
    seeds: Sequence[int] = (0,)
    trials: Sequence[int] | None = None
    changes: Sequence[tuple[str, Any]] = ()
    plugins: Sequence[Path] = ()


@dataclass
class Plan:
    out: Path
    plugins: list[Path]
    splits: dict[int, Split]  # by trial
    entries: list[Entry] = field(default_factory=list)
    runs: dict[str, Run] = field(default_factory=dict)  # by id: equal rows share their runs

    def pending(self) -> list[Run]:
        return [run for run in self.runs.values() if not is_done(self.out / run.id)]


def make_plan(request: Request) -> Plan:
    path, data = locate(request.suite, "suite"), request.data
    suite = read_suite(path)
    plugins = [*(path.parent / plugin for plugin in suite.plugins), *request.plugins]
    for plugin in plugins:
        load_plugin(plugin)
    dataset = open_dataset(data)
    scale_name = request.scale or dataset.default_scale
    scale = read_scale(locate(scale_name, "scale"))
    rows = selected(suite_rows(suite, path.parent, scale_name, scale, data.name), request.rows)
    resolved = configs(rows, request.changes, scale)

    splits = {trial: load_split(data, trial) for trial in request.trials or dataset.trials}
    prints = {trial: fingerprint(split) for trial, split in splits.items()}
    first = splits.get(dataset.trials[0]) or load_split(data)  # stands for the dataset in the index
    first_print = prints.get(dataset.trials[0]) or fingerprint(first)
    plan = Plan(request.out, [plugin.expanduser().resolve() for plugin in plugins], splits)
    budgets = [_budget(row, config, first) for row, config in zip(rows, resolved, strict=True)]

    for row, config, budget in zip(rows, resolved, budgets, strict=True):
        if not _trains(config):  # it stands beside the trained rows of its table
            beside = zip(rows, resolved, budgets, strict=True)
            budget = next((b for other, c, b in beside if other.table == row.table and _trains(c)), budget)
        entry = Entry.on(
            data,
            first,
            suite=path.stem,
            table=row.table,
            row=row.label,
            position=row.position,
            baseline=row.baseline,
            sweep=row.sweep,
            fingerprint=first_print,
            trials=len(dataset.trials),
            scale=scale_name,
            steps=budget,
            conditions=conditions(config),
        )
        try:
            with in_row(row.label):
                runs = _runs(row, config, request, plan, prints, len(dataset.trials) > 1)
                entry.setup = digest([setup_digest(config), first_print])
        except Unavailable as reason:
            entry.skipped = str(reason)
        else:
            entry.runs = [RunRef(seed=run.seed, trial=run.trial, folder=run.id) for run in runs]
            plan.runs |= {run.id: run for run in runs if run.id not in plan.runs}
        plan.entries.append(entry)
    return plan


def _trains(config: Config) -> bool:
    return bool(config.losses) and not (config.train.start_from and config.train.steps == 0)


def _budget(row: Row, config: Config, split: Split) -> int | None:
    """None where a table compares published recipes, whose lengths differ."""
    return None if row.mixed and config.train.steps is None else training_steps(config, split)


def _runs(
    row: Row, config: Config, request: Request, plan: Plan, prints: dict[int, str], trials: bool
) -> list[Run]:
    data = request.data
    if config.train.validate_every and data.split != "val":
        raise UserError("train.validate_every would show test scores during training. Add --split val.")
    setup, runs = setup_digest(config), []
    for trial, split in plan.splits.items():
        check_supply(config, split)
        trained_before(config, data, split)
        for seed in request.seeds:
            label = f"{row.label}, seed {seed}" + f", trial {trial}" * trials
            name = run_id(setup, prints[trial], seed, trial)
            runs.append(Run(name, label, config, data, prints[trial], seed, trial))
    if not all(run.id in plan.runs or is_done(plan.out / run.id) for run in runs):
        try_building(config, next(iter(plan.splits.values())))
    return runs
