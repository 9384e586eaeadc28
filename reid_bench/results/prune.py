"""Finds and deletes the runs that no table uses."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from reid_bench.contracts.errors import UserError, suggestion
from reid_bench.progress import log
from reid_bench.results import records
from reid_bench.results.catalog import catalog_of
from reid_bench.results.code import code_files
from reid_bench.results.folder import OutputFolder
from reid_bench.results.index import TableSpec, override_text
from reid_bench.results.labels import LABEL, table_file
from reid_bench.results.queries import QUERIES
from reid_bench.results.stored_runs import StoredRun
from reid_bench.storage import is_digest, partial_files, writing


def without_tables(folder: OutputFolder, words: Collection[str]) -> OutputFolder:
    """The folder as it is once the tables that all of these words apply to are forgotten."""
    if not words:
        return folder
    known = {table.id: _words(table) for table in folder.tables if table.kind != "imports"}
    if not (gone := {table_id for table_id, own in known.items() if own >= {*words}}):
        everything = sorted(set().union(*known.values()))
        unknown = [word for word in words if word not in everything]
        remedy = suggestion(unknown[0], everything) if unknown else "Give fewer."
        raise UserError(f"--forget: no table matches {' and '.join(words)}. {remedy}")
    tables = [table for table in folder.tables if table.id not in gone]
    kept = replace(folder, tables=tables, retired=folder.retired | gone)
    freed = set(catalog_of([kept]).unused()) - set(catalog_of([folder]).unused())
    if busy := next((run for run in freed if run.status == "running"), None):
        raise UserError(
            f"--forget: {busy.folder} is being trained for that table. Stop it, or let it finish."
        )
    return kept


def forgotten(before: OutputFolder, after: OutputFolder) -> list[str]:
    """Names the tables that `without_tables` took."""
    return [
        f"{table.suite} / {table.name} on {table.data.dataset}"
        + "".join(f", {override}" for override in table.short_overrides())
        for table in before.tables
        if table.id in after.retired
    ]


def _words(table: TableSpec) -> set[str]:
    overrides = [*(override_text(*pair) for pair in table.overrides.items()), *table.short_overrides()]
    names = [table.suite, table.name, table.data.dataset, table.data.fingerprint[:8], table.id[:6]]
    return {*names, *overrides, *({table.kind} & {"format-1"})}


def awaited(folder: OutputFolder) -> list[StoredRun]:
    """The runs that format 1 dropped, while a table of its is left: a repeated command may take them in."""
    if not any(table.kind == "format-1" for table in folder.tables):
        return []
    return [run for run in folder.runs if run.label is None and not run.imported]


def prunable(folder: OutputFolder) -> list[StoredRun]:
    """The unused runs, except imports, those that the user named or linked, and others' starting points."""
    if folder.bad_index:
        raise UserError(folder.bad_index)
    if folder.runs and not (folder.tables or folder.retired):
        raise UserError(
            f"{folder.path} has no tables, so nothing says which of its runs matter. Run your suites with "
            "this --out first: finished runs are kept."
        )
    kept = set(awaited(folder))
    unused = [
        run
        for run in catalog_of([folder]).unused()
        if run.status != "running"
        and run not in kept
        and is_digest(run.folder.name)
        and not (run.imported or run.folder.is_symlink())
    ]
    needed = list(set(folder.runs) - set(unused))
    while starts := {_start_of(run) for run in needed}:
        needed = [run for run in unused if run.folder.name in starts]
        unused = [run for run in unused if run not in needed]
    return unused


def _start_of(run: StoredRun) -> str:
    return Path(run.config.get("train", {}).get("start_from") or "").name


def delete(run: StoredRun) -> bool:
    """Deletes the files that a run writes, and no others. False if another process has claimed the run."""
    folder = run.folder
    with writing(folder):
        try:
            with FileLock(folder / records.LOCK, blocking=False):
                for file in (files := list(_own_files(run))):
                    file.unlink(missing_ok=True)
        except Timeout:
            return False
        (folder / records.LOCK).unlink(missing_ok=True)
        emptied = {parent for file in files for parent in file.parents if parent.is_relative_to(folder)}
        for parent in sorted(emptied, reverse=True):
            with suppress(OSError):  # not empty
                parent.rmdir()
    if folder.exists():
        log.warning("%s stays, with the files in it that reid-bench did not write.", folder)
    return True


def _own_files(run: StoredRun) -> Iterator[Path]:
    """The label comes last, so that a deletion which is cut short can be repeated."""
    folder = run.folder
    names = (records.RECORD, records.WEIGHTS, records.FEATURES, records.UNMIRRORED, QUERIES, records.CURVES)
    yield from (folder / name for name in (*names, records.PICTURES, records.CHECKPOINT, records.LOG))
    yield from partial_files(folder)
    yield from code_files(folder)
    yield from folder.glob("tensorboard/events.out.tfevents.*")
    yield from (table_file(folder, table_id) for table_id in run.table_ids)
    yield folder / LABEL
