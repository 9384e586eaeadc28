"""Enters a command's tables and runs in an output folder, before any training."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from reid_bench.results.catalog import catalog_of
from reid_bench.results.folder import OutputFolder, editing
from reid_bench.results.index import RowSpec, TableSpec
from reid_bench.results.labels import RunLabel, read_table_copy, write_label, write_table_copy
from reid_bench.results.retests import redefined
from reid_bench.results.stored_runs import StoredRun
from reid_bench.storage import CannotWrite


@dataclass
class Registration:
    tables: list[TableSpec]  # all of the suite's, under the command's data and overrides
    labels: dict[str, RunLabel] = field(default_factory=dict)  # to write, by run folder
    renamed: dict[str, str] = field(default_factory=dict)  # from a row's format-1 setup to its present one


@dataclass(frozen=True)
class Registered:
    selected: dict[str, set[str]]  # the labels of the command's rows, by table id
    released: list[StoredRun]  # finished runs that a table used before, and none does now


def register(out: Path, new: Registration) -> Registered:
    """Redefines the tables of this very suite file, data and overrides. All others stay as they are."""
    chosen = {table.name: {row.label for row in table.rows if row.selected} for table in new.tables}
    tables = [table.model_copy(deep=True) for table in new.tables]
    with editing(out) as folder:
        unused_before = set(catalog_of([folder]).unused())
        _update_others(folder, tables, new)
        tables = _redefine(folder, tables)
        _write_labels(folder, new)
        catalog = catalog_of([folder])
        for table in tables:
            users = [each for each in catalog.tables if table.id in each.ids]
            for run in {run for each in users for row in each.rows for run in row.runs}:
                if _lacks_copy(run, table):
                    with suppress(CannotWrite):  # a finished run may have been made read-only
                        write_table_copy(run.folder, table)
    released = [run for run in catalog.unused() if run.status == "done" and run not in unused_before]
    return Registered({table.id: chosen[table.name] for table in tables if chosen[table.name]}, released)


def _lacks_copy(run: StoredRun, table: TableSpec) -> bool:
    """A table keeps its id when it gains a retest, so a copy under that id may be behind."""
    if table.retests and table.id in run.table_ids:
        copy = read_table_copy(run.folder, table.id)
        return copy is None or copy.retests != table.retests
    return table.id not in run.table_ids


def _update_others(folder: OutputFolder, tables: list[TableSpec], new: Registration) -> None:
    """Updates the stored tables' data paths and notes, and marks those whose suite or code was edited."""
    first, by_name = tables[0], {table.name: table for table in tables}
    code = {name: digest for table in tables for name, digest in table.code.items()}
    same_data = [old.data for old in folder.tables if old.data.key == first.data.key]
    note, user_note = first.data.note, first.data.user_note
    if not user_note:  # one that an earlier command gave stays. Format 1 kept it only within the whole note
        user_note = max(
            (data.user_note.removeprefix(note).strip() for data in same_data), key=len, default=""
        )
        note = f"{note} {user_note}".strip()
    for data in (*same_data, *(table.data for table in tables)):
        data.root, data.note, data.user_note = first.data.root, note, user_note
    for old in folder.tables:
        if old.kind == "format-1":
            for row in old.rows:
                row.setup = new.renamed.get(row.setup, row.setup)
        alike = (
            old.kind == "suite"
            and (old.suite, old.scale) == (first.suite, first.scale)
            and old.data.dataset == first.data.dataset
        )
        same = {name: digest == code[name] for name, digest in old.code.items() if name in code}
        if alike and _same_file(old.suite_file, first.suite_file, old.out, first.out):
            same["suite"] = old.name in by_name and _still_holds(old, by_name[old.name])
            if same["suite"]:
                _reword(old, by_name[old.name])
        old.edited = sorted(name for name in {*old.edited, *same} if not same.get(name))


def _reword(old: TableSpec, new: TableSpec) -> None:
    """Captions and explanations define no run, so an edit to them reaches the suite's tables on any data."""
    old.caption, old.columns = new.caption, new.columns
    about = {row.label: row.about for row in new.rows}
    for row in old.rows:
        row.about = about.get(row.label, row.about)


def _still_holds(old: TableSpec, new: TableSpec) -> bool:
    """Whether the suite file still has the old table's rows and baseline. It may add or rename rows."""
    then, now = old.versions, new.versions
    return then.get(old.baseline) == now.get(new.baseline) and all(
        now[label] == version if label in now else version in now.values() for label, version in then.items()
    )


def _redefine(folder: OutputFolder, tables: list[TableSpec]) -> list[TableSpec]:
    """Puts the tables in place of their earlier definitions. Returns those in which a row is selected."""
    earlier = [old for old in folder.tables if _same_command(old, tables[0])]
    for table in tables:
        before = next((old for old in reversed(earlier) if old.name == table.name), None)
        _carry_over(table, before, [row for old in earlier for row in old.rows])
        if before and (before.definitions, before.baseline) == (table.definitions, table.baseline):
            table.id, table.replaces = before.id, before.replaces
        alike = [
            old
            for old in folder.tables
            if old.name == table.name and old.same_subject(table) and old not in earlier
        ]
        for old in alike:
            if old.kind == "format-1":
                _take_over(old, table, [other for other in alike if other.kind == "suite"])
    kept = [table for table in tables if any(row.selected for row in table.rows)]
    emptied = [old for old in folder.tables if not old.rows]
    gone = {old.id for old in earlier + emptied} - {table.id for table in kept}
    for table in kept:
        if not table.id:
            table.id = os.urandom(8).hex()
            table.replaces = sorted(gone.union(*(old.replaces for old in earlier)))
    place = next((n for n, old in enumerate(folder.tables) if old in earlier + emptied), len(folder.tables))
    others = [old for old in folder.tables if old not in earlier + emptied]
    folder.tables = [*others[:place], *kept, *others[place:]]
    folder.retired |= gone
    return kept


def _same_command(old: TableSpec, new: TableSpec) -> bool:
    ours, theirs = ([table.suite_file, *table.other_files] for table in (new, old))
    return (
        old.kind == "suite"
        and old.same_subject(new)
        and list(old.overrides.items()) == list(new.overrides.items())
        and len(ours) == len(theirs)
        and all(_same_file(then, now, old.out, new.out) for then, now in zip(theirs, ours, strict=True))
    )


def _same_file(then: str, now: str, out_then: str, out_now: str) -> bool:
    """Whether it is the same path, or the file has moved together with the output folder."""
    if then == now or not (then and now) or Path(then).exists():
        return then == now
    try:
        return os.path.relpath(then, out_then) == os.path.relpath(now, out_now)
    except ValueError:  # on another drive
        return False


def _carry_over(table: TableSpec, before: TableSpec | None, earlier: list[RowSpec]) -> None:
    """Keeps the earlier retests, and the seeds and trials of the rows that this command did not select.

    A row is recognised by its setup or else by its label, so it may be renamed or edited.
    """
    by_label = {row.label: row for row in before.rows} if before else {}
    by_setup = {row.setup: row for row in earlier if row.setup and row.selected}
    if before:
        table.retests = redefined(before.retests, table.retests)
        table.data.by_trial = before.data.by_trial | table.data.by_trial
        if before.versions == table.versions and all(
            row.definition in ("", before.definitions[row.label]) for row in table.rows
        ):
            # Nothing was edited: a row that does not resolve now only lacks a file.
            table.rows = [row if row.setup or row.selected else by_label[row.label] for row in table.rows]
    for row in table.rows:
        if not row.selected and (old := by_setup.get(row.setup) or by_label.get(row.label)):
            row.asked, row.skipped = old.asked, old.skipped if old.setup == row.setup else ""


def _take_over(old: TableSpec, table: TableSpec, others: list[TableSpec]) -> None:
    """Moves the rows of a format-1 table that equal the new table's into the new one.

    The old table is emptied once its remaining rows are all in `others`. A command with overrides moves rows
    only if that empties it.
    """
    rows = {row.label: row for row in table.rows}
    equal = [row for row in old.rows if row.label in rows and row.setup in ("", rows[row.label].setup)]
    held = {pair for other in others for pair in other.setups.items()}
    left = [row for row in old.rows if row not in equal]
    if all((row.label, row.setup) in held for row in left):
        left = []
    elif table.overrides:
        return
    for row in equal:
        if not (now := rows[row.label]).selected:
            now.asked, now.skipped = row.asked, row.skipped
    old.rows = left


def _write_labels(folder: OutputFolder, new: Registration) -> None:
    runs = {run.folder.name: run for run in folder.runs}
    renamed = {
        name: run.label.model_copy(update={"setup": new.renamed[run.label.setup]})
        for name, run in runs.items()
        if run.label and run.label.setup in new.renamed
    }
    for name, label in (renamed | new.labels).items():
        if name not in runs:
            runs[name] = StoredRun(folder.path / name, name, None)
            folder.runs.append(runs[name])
        run = runs[name]
        if run.label is None or run.label.setup != label.setup or (label.command and not run.label.command):
            write_label(run.folder, label)
            run.label = label
