"""Turns a command's options into the runs that it needs, and finds mistakes before any training."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from reid_bench.config.pins import engine_identity
from reid_bench.config.sections import Config
from reid_bench.config.source import home_of, source_digest
from reid_bench.contracts import Split, Unavailable, UserError
from reid_bench.data.fingerprint import fingerprint
from reid_bench.data.names import require_utf8
from reid_bench.data.requirements import check_requirements, conditions, training_steps
from reid_bench.data.splits import load_split, open_dataset
from reid_bench.engine.allocator import collecting_garbage
from reid_bench.registry import load_plugin
from reid_bench.results.index import RowSpec, TableData, TableSpec
from reid_bench.results.labels import RunLabel
from reid_bench.results.published import quotes
from reid_bench.results.register import Registration
from reid_bench.runner.identity import format1_setup_digest, run_id, setup_digest
from reid_bench.runner.lineage import trained_before
from reid_bench.runner.outcomes import is_done, is_trained
from reid_bench.runner.reranking import reranker_specs, try_rerankers, versioned_rerankers
from reid_bench.runner.retests import Retest
from reid_bench.runner.run import Run
from reid_bench.storage import digest
from reid_bench.suites.files import locate, named, read_scale, read_suite
from reid_bench.suites.known_runs import Key, KnownRuns
from reid_bench.suites.overrides import command_of, named_files, overrides_of
from reid_bench.suites.preflight import try_building
from reid_bench.suites.retests import plan_retests
from reid_bench.suites.rows import (
    SuiteRow,
    check_columns,
    in_row,
    row_configs,
    select_rows,
    suite_rows,
    unselected_config,
)
from reid_bench.suites.run_options import PlanOptions


@dataclass(frozen=True)
class PlannedRow:
    table: str
    label: str
    runs: list[Run]
    skipped: str = ""


@dataclass
class Plan:
    out: Path
    plugins: list[Path]
    splits: dict[int, Split]  # by trial
    registration: Registration
    rows: list[PlannedRow] = field(default_factory=list)  # those that were selected
    runs: dict[str, Run] = field(default_factory=dict)  # by folder: equal rows share their runs
    retests: list[Retest] = field(default_factory=list)  # of every run

    def pending(self) -> list[Run]:
        return [
            run for run in self.runs.values() if not is_done(self.out / run.id, run.rerankers, self.retests)
        ]


def make_plan(options: PlanOptions) -> Plan:
    """Returns the runs that the chosen rows need, and the tables to register. Writes nothing in `out`."""
    path, data = locate(options.suite, "suite"), options.dataset
    suite = read_suite(path)
    plugins = [*(path.parent / plugin for plugin in suite.plugins), *map(Path, options.plugins)]
    for name in (
        options.out_folder.resolve(),
        path,
        *named_files(options),
        *overrides_of(options).values(),
        data.note,
    ):
        require_utf8(name, "the name")
    for plugin in plugins:
        load_plugin(plugin)
    if data.root:
        quotes()  # its tables will need them, so a malformed file is refused before training
    dataset = open_dataset(data)
    scale_name = options.scale or dataset.default_scale
    scale = read_scale(locate(scale_name, "scale"))
    rows = suite_rows(suite, path.parent, scale_name, scale, data.name)
    wanted = select_rows(rows, options.rows)
    resolved = dict(zip(wanted, row_configs(wanted, options.config_changes, scale), strict=True))
    # Rows that --rows leaves out stay in the table, with any finished runs that they have.
    others = {
        row: unselected_config(row, options.config_changes, scale) for row in rows if row not in resolved
    }
    resolved = {row: config for row in rows if (config := resolved.get(row) or others[row])}

    check_columns(suite, rows, resolved)

    splits = {trial: load_split(data, trial) for trial in options.trials or dataset.trials}
    fingerprints = {trial: fingerprint(split) for trial, split in splits.items()}
    first = splits.get(dataset.trials[0]) or load_split(data)
    first_fingerprint = fingerprints.get(dataset.trials[0]) or fingerprint(first)
    tables = {
        name: TableSpec(
            suite=path.stem,
            name=name,
            data=TableData.of(data, first, first_fingerprint, fingerprints, len(dataset.trials)),
            scale=scale_name,
            overrides=overrides_of(options),
            caption=table.caption,
            columns=table.columns,
            rows=[],
            suite_file="" if path in named("suites") else str(path),
            other_files=named_files(options),
            out=str(options.out_folder.resolve()),
        )
        for name, table in suite.tables.items()
    }
    registration = Registration(list(tables.values()))
    plan = Plan(
        options.out_folder, [plugin.expanduser().resolve() for plugin in plugins], splits, registration
    )
    planner, budgets = (
        _RowPlanner(options, options.seeds or sorted(set(suite.seeds)), plan, KnownRuns(options.out_folder)),
        _step_budgets(resolved, first),
    )
    for row in rows:
        table, version = tables[row.table], digest(json.dumps(row.raw, default=str, sort_keys=True))
        spec = RowSpec(
            label=row.label, about=row.about, version=version, sweep=row.sweep, steps=budgets.get(row)
        )
        table.rows.append(spec)
        table.baseline = row.baseline
        if row not in others:
            with in_row(row.label):
                planner.select(table, spec, resolved[row])
        elif row in resolved:
            with suppress(UserError):
                planner.define(table, spec, resolved[row], [])
    plan.retests = plan_retests(options, plan.runs.values(), splits)
    for name in {row.table for row in plan.rows}:
        tables[name].retests = [retest.spec for retest in plan.retests]
    return plan


def _step_budgets(resolved: dict[SuiteRow, Config], split: Split) -> dict[SuiteRow, int | None]:
    """Returns each row's number of steps. It is None where a table compares published recipes."""
    own = {
        row: None if row.mixed and config.train.steps is None else training_steps(config, split)
        for row, config in resolved.items()
    }
    trained = [
        row for row, x in resolved.items() if x.losses and not (x.train.start_from and x.train.steps == 0)
    ]
    # A row that trains nothing takes the budget of its table's first trained row, to be shown with it.
    beside = {row.table: own[row] for row in reversed(trained)}
    return {row: steps if row in trained else beside.get(row.table, steps) for row, steps in own.items()}


@dataclass
class _RowPlanner:
    options: PlanOptions
    seeds: Sequence[int]
    plan: Plan
    known: KnownRuns

    def define(self, table: TableSpec, row: RowSpec, config: Config, asked: list[Key]) -> dict[Key, str]:
        """Fills in the row's setup, and returns the folder of each run that it has or is `asked` for."""
        row.conditions, row.rerankers = conditions(config), reranker_specs(config)
        table.code["engine"] = engine_identity()
        table.code |= {f"{x.__name__} {home_of(x)}": source_digest(x) for x in config.classes().values()}
        config = config.without_rerankers()
        setup = setup_digest(config)
        row.setup, digests = digest([setup, table.data.fingerprint]), [setup]
        if self.known.has_format1 and (former := format1_setup_digest(config)) not in (None, setup):
            self.plan.registration.renamed[digest([former, table.data.fingerprint])] = row.setup
            digests.append(former)
        folders = self.known.labelled(row.setup)
        for key, folder in self.known.by_id(digests, asked):
            if key[0] == table.data.by_trial.get(key[2]):
                self._label(table, row, config, key, folder)
                folders.setdefault(key, folder)
        return {key: run_id(setup, *key) for key in asked} | folders

    def select(self, table: TableSpec, row: RowSpec, config: Config) -> None:
        """Adds the row's runs to the plan. If the dataset lacks what it needs, marks it as skipped."""
        options, plan, runs = self.options, self.plan, []
        asked = [(data, seed, trial) for trial, data in table.data.by_trial.items() for seed in self.seeds]
        try:
            if config.train.validate_every and options.dataset.split != "val":
                raise UserError(
                    "train.validate_every would show test scores during training. Add --split val."
                )
            folders = self.define(table, row, config, asked)
            for split in plan.splits.values():
                check_requirements(config, split)
                trained_before(config, options.dataset, split)
            if not all(folders[key] in plan.runs or is_done(plan.out / folders[key]) for key in asked):
                with collecting_garbage():
                    try_building(config, next(iter(plan.splits.values())))
            if config.rerankers and not all(is_trained(plan.out / folders[key]) for key in asked):
                try_rerankers(config, next(iter(plan.splits.values())))
        except Unavailable as reason:
            row.skipped = str(reason)
        else:
            rerankers, config = versioned_rerankers(config), config.without_rerankers()
            setup = setup_digest(config)
            for key in asked:
                name = f"{row.label}, seed {key[1]}" + (f", trial {key[2]}" if table.data.trials > 1 else "")
                run = Run(folders[key], name, config, options.dataset, *key, setup)
                runs.append(plan.runs.setdefault(run.id, run))
                runs[-1].rerankers.update(rerankers)
                self._label(table, row, config, key, run.id)
            row.asked = sorted((seed, trial) for _, seed, trial in asked)
        plan.rows.append(PlannedRow(table.name, row.label, runs, row.skipped))

    def _label(self, table: TableSpec, row: RowSpec, config: Config, key: Key, folder: str) -> None:
        _, seed, trial = key
        command = command_of(self.options, row.label, seed, trial if table.data.trials > 1 else None)
        label = RunLabel.of(
            table, row.label, (seed, trial), command=command, config=config.model_dump(mode="json")
        )
        self.plan.registration.labels.setdefault(folder, label)
