"""Joins output folders: which tables they hold together, and which runs each row takes in."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from reid_bench.results.folder import OutputFolder, read_folder
from reid_bench.results.imports import imported_tables
from reid_bench.results.index import RowSpec, Slot, TableSpec
from reid_bench.results.stored_runs import StoredRun


@dataclass
class RowRuns:
    spec: RowSpec
    runs: list[StoredRun]  # with every copy of a seed and trial

    def by_slot(self) -> dict[Slot, list[StoredRun]]:
        """Returns the copies of each seed and trial, best first. The list is empty if the folder is gone."""
        slots: dict[Slot, list[StoredRun]] = {slot: [] for slot in self.spec.asked}
        for run in sorted(self.runs, key=lambda run: run.preference):
            slots.setdefault(run.slot, []).append(run)
        return dict(sorted(slots.items()))


@dataclass
class TableRuns:
    spec: TableSpec
    ids: set[str]  # of the equal tables that it stands for
    rows: list[RowRuns] = field(default_factory=list)  # those that were selected, or have runs
    variant: str = ""  # what tells it from a table with the same title


@dataclass
class Catalog:
    folders: list[OutputFolder]
    tables: list[TableRuns]

    @property
    def runs(self) -> list[StoredRun]:
        return [run for folder in self.folders for run in folder.runs]

    def unused(self) -> list[StoredRun]:
        used = {run for table in self.tables for row in table.rows for run in row.runs}
        return [run for run in self.runs if run not in used]


def read_catalog(paths: Sequence[Path]) -> Catalog:
    """Reads and joins output folders. With several, a run's name starts with its folder's."""
    distinct: dict[Path, Path] = {}
    for path in paths:
        distinct.setdefault(path.resolve(), path)
    several = len(distinct) > 1
    return catalog_of([read_folder(path, f"{path}{os.sep}" if several else "") for path in distinct.values()])


def catalog_of(folders: list[OutputFolder]) -> Catalog:
    specs = [table.model_copy(deep=True) for folder in folders for table in folder.tables]
    runs = [run for folder in folders for run in folder.runs]
    _describe_data_alike(specs)
    by_setup: dict[str, list[StoredRun]] = defaultdict(list)
    for run in runs:
        if run.label:
            by_setup[run.label.setup].append(run)

    tables = _joined([spec for spec in specs if spec.kind != "imports"])
    for table in tables:
        for row in table.spec.rows:
            own = [run for run in by_setup.get(row.setup, []) if _belongs(run, row, table.spec)]
            if row.selected or own:
                table.rows.append(RowRuns(row, own))
    imports = [
        TableRuns(spec, {spec.id}, [RowRuns(*row) for row in rows])
        for spec, rows in imported_tables(specs, runs)
    ]
    tables = [table for table in imports + tables if table.rows]
    _tell_apart(tables, {table.id: folder.path for folder in folders for table in folder.tables})
    return Catalog(folders, tables)


def _belongs(run: StoredRun, row: RowSpec, table: TableSpec) -> bool:
    assert run.label is not None
    return table.data.admits(run.label.trial, run.label.fingerprint) and (
        run.slot in row.asked or run.started
    )


def _describe_data_alike(specs: list[TableSpec]) -> None:
    """Gives tables on the same data one root, preferably one that exists here, and the longest note."""
    by_data = defaultdict(list)
    for spec in specs:
        by_data[spec.data.key].append(spec.data)
    for alike in by_data.values():
        root = min({data.root for data in alike}, key=lambda root: (not os.path.lexists(root), root))
        note = max({data.note for data in alike}, key=lambda note: (len(note), note))
        for data in alike:
            data.root, data.note = root, note


def _joined(specs: list[TableSpec]) -> list[TableRuns]:
    """Merges tables that define the same rows, such as those from two machines."""
    joined: list[tuple[int, TableRuns]] = []
    for place, spec in sorted(
        enumerate(specs), key=lambda each: (each[1].kind != "suite", -len(each[1].rows))
    ):
        if larger := next((table for _, table in joined if _contains(table.spec, spec)), None):
            larger.ids.add(spec.id)
            _add_rows(larger.spec, spec)
        else:
            joined.append((place, TableRuns(spec, {spec.id})))
    return [table for _, table in sorted(joined, key=lambda each: each[0])]


def _contains(whole: TableSpec, part: TableSpec) -> bool:
    """Whether `whole` is the same table as `part`, perhaps with more rows."""
    if (whole.name, whole.baseline) != (part.name, part.baseline) or not whole.same_subject(part):
        return False
    if part.kind == "suite" and (whole.overrides, whole.outdated) != (part.overrides, part.outdated):
        return False
    known = whole.definitions
    # A row that did not resolve has an empty definition, which fits any other.
    return all(row.label in known and len({row.definition, known[row.label]} - {""}) < 2 for row in part.rows)


def _add_rows(whole: TableSpec, part: TableSpec) -> None:
    whole.data.by_trial |= part.data.by_trial
    known = {retest.version for retest in whole.retests}
    whole.retests += [retest for retest in part.retests if retest.version not in known]
    theirs = {row.label: row for row in part.rows}
    for place, row in enumerate(whole.rows):
        if other := theirs.get(row.label):
            update = {"asked": sorted({*row.asked, *other.asked}), "skipped": row.skipped or other.skipped}
            whole.rows[place] = (row if row.setup else other).model_copy(update=update)


def _tell_apart(tables: list[TableRuns], out_folders: dict[str, Path]) -> None:
    """Gives a `variant` to tables whose titles are equal. `out_folders` is by table id."""
    by_title = defaultdict(list)
    for table in tables:
        spec = table.spec
        title = spec.suite, spec.name, spec.data.key, spec.scale, spec.kind, spec.outdated
        by_title[title, *spec.short_overrides()].append(table)
    for namesakes in by_title.values():
        if len(namesakes) == 1:
            continue
        files = _distinct_names([[table.spec.suite_file, *table.spec.other_files] for table in namesakes])
        folders = _distinct_names(
            [[str(out_folders.get(table.spec.id, Path()).resolve())] for table in namesakes]
        )
        for table, file, folder in zip(namesakes, files, folders, strict=True):
            if file:
                table.variant = f"from {file}"
            else:
                where = f"in {folder}" if folder else f"definition {table.spec.id[:6]}"
                table.variant = where + _own_rows(table, namesakes)


def _distinct_names(groups: list[list[str]]) -> list[str]:
    """Names each group of paths by those that not all groups have. Empty where two groups get one name."""
    own = [
        [path for path in group if path and not all(path in other for other in groups)] for group in groups
    ]
    paths = {path for group in own for path in group}
    names = [" and ".join(_shortest_end(path, paths - {path}) for path in group) for group in own]
    return [name if names.count(name) == 1 else "" for name in names]


def _shortest_end(path: str, others: set[str]) -> str:
    """Returns the fewest last parts of a path that none of the others ends with."""
    parts = Path(path).parts
    for length in range(1, len(parts)):
        if all(Path(other).parts[-length:] != parts[-length:] for other in others):
            return "/".join(parts[-length:])
    return Path(path).as_posix()


def _own_rows(table: TableRuns, namesakes: list[TableRuns]) -> str:
    """Names the rows that the other tables define differently, if there are at most three."""
    labels = [
        row.spec.label
        for row in table.rows
        if any(other.spec.definitions.get(row.spec.label) != row.spec.definition for other in namesakes)
    ]
    return f", with its own {' and '.join(labels)}" if 0 < len(labels) <= 3 else ""
