"""Reads the index of format 1, which listed each row's run folders and recorded no overrides."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from reid_bench.contracts.scores import Condition, mirrored
from reid_bench.results.imports import IMPORTS
from reid_bench.results.index import RowSpec, Sweep, TableData, TableSpec
from reid_bench.results.labels import RunLabel
from reid_bench.results.records import LOG
from reid_bench.results.stored_runs import StoredRun
from reid_bench.storage import digest


class _RunRef(BaseModel):
    seed: int
    trial: int
    folder: str


class _IndexRow(TableData):
    suite: str
    table: str
    row: str
    position: int = 0
    baseline: str = ""
    sweep: Sweep | None = None
    scale: str
    steps: int | None = None
    conditions: list[Condition]
    setup: str = ""
    runs: list[_RunRef]
    skipped: str = ""


class Index1(BaseModel):
    format: Literal[1]
    entries: list[_IndexRow]


def migrated_tables(index: Index1, runs: list[StoredRun]) -> Iterator[TableSpec]:
    """Yields the index's tables, and gives each run that it lists a label, in memory."""
    by_name = {run.folder.name: run for run in runs}
    groups: dict[str, list[_IndexRow]] = defaultdict(list)
    for entry in index.entries:
        # Rows that name different baselines come from different versions of the suite file.
        apart = entry.row if entry.suite == IMPORTS else entry.baseline
        groups[digest([entry.suite, entry.table, entry.key, entry.scale, apart])].append(entry)
    for key, entries in groups.items():
        entries.sort(key=lambda entry: entry.position)
        first = entries[0]
        found = [[by_name[ref.folder] for ref in entry.runs if ref.folder in by_name] for entry in entries]
        table = TableSpec(
            id=digest([key, [(entry.row, entry.setup) for entry in entries]]),
            kind="imports" if first.suite == IMPORTS else "format-1",
            suite=first.suite,
            name=first.table,
            data=TableData.model_validate(first.model_dump() | {"user_note": first.note}),
            scale=first.scale,
            baseline=first.baseline,
            rows=list(map(_row, entries, found, strict=True)),
        )
        for entry in entries:
            for ref in entry.runs:
                if run := by_name.get(ref.folder):
                    about = run.record.model_dump(include={"fingerprint", "config"}) if run.record else {}
                    run.label = run.label or RunLabel.of(table, entry.row, (ref.seed, ref.trial), **about)
                    if table.id not in run.table_ids and not (run.label.command and run.imported):
                        run.table_ids.append(table.id)
        yield table


def _row(entry: _IndexRow, runs: list[StoredRun]) -> RowSpec:
    flips = any(run.record.flips for run in runs if run.record)
    return RowSpec(
        label=entry.row,
        setup=entry.setup,
        sweep=entry.sweep,
        steps=entry.steps,
        conditions=[*entry.conditions, *(mirrored(condition) for condition in entry.conditions if flips)],
        asked=[(ref.seed, ref.trial) for ref in entry.runs],
        skipped=entry.skipped,
    )


def logged_row(folder: Path) -> tuple[str, int, int] | None:
    """Returns the row, seed and trial from a run's log, which alone names a run that the index lost."""
    try:
        with (folder / LOG).open(encoding="utf-8", errors="replace") as file:
            found = re.match(r"\S+ \S+ (.*), seed (\d+)(?:, trial (\d+))?: starting", file.readline())
    except OSError:
        return None
    return (found[1], int(found[2]), int(found[3] or 1)) if found else None
