"""Finds and deletes the runs that no table uses."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from reid_bench.contracts.errors import UserError, suggestion
from reid_bench.progress import log
from reid_bench.results import records
from reid_bench.results.catalog import Catalog, catalog_of
from reid_bench.results.code import code_files
from reid_bench.results.folder import OutputFolder
from reid_bench.results.index import TableSpec, override_text
from reid_bench.results.labels import LABEL, table_file
from reid_bench.results.queries import QUERIES
from reid_bench.results.retests import retest_files
from reid_bench.results.stored_runs import StoredRun
from reid_bench.storage import is_digest, partial_files, writing


def without_tables(folder: OutputFolder, words: Collection[str]) -> OutputFolder:
    """Returns the folder without the tables that match all of these words."""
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
    running = {run for run in folder.runs if run.status == "running"}
    if running and (busy := running & {*catalog_of([kept]).unused()} - {*catalog_of([folder]).unused()}):
        raise UserError(
            f"--forget: {busy.pop().folder} is being trained for that table. Stop it, or let it finish."
        )
    return kept


def forgotten_names(before: OutputFolder, after: OutputFolder) -> list[str]:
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
    if table.kind == "format-1":
        names.append("format-1")
    return {*names, *overrides}


def dropped_by_format1(folder: OutputFolder) -> list[StoredRun]:
    """Returns the runs that format 1 dropped from its index. Repeating their command would reuse them."""
    if not any(table.kind == "format-1" for table in folder.tables):
        return []
    return [run for run in folder.runs if run.label is None and not run.imported]


def prunable(catalog: Catalog) -> list[StoredRun]:
    """Returns the runs that no table uses and that may be deleted.

    Running, imported, renamed and linked runs stay, and so does the `train.start_from` of a run that stays.
    """
    [folder] = catalog.folders
    if folder.bad_index:
        raise UserError(folder.bad_index)
    if folder.runs and not (folder.tables or folder.retired):
        raise UserError(
            f"{folder.path} has no tables, so nothing says which of its runs matter. Run your suites with "
            "this --out first: finished runs are kept."
        )
    kept = set(dropped_by_format1(folder))
    unused = [
        run
        for run in catalog.unused()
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
    """Yields the files that reid-bench wrote. The label is last, so an interrupted prune can be repeated."""
    folder = run.folder
    names = (records.RECORD, records.WEIGHTS, records.FEATURES, records.UNMIRRORED, QUERIES, records.CURVES)
    yield from (folder / name for name in (*names, records.PICTURES, records.CHECKPOINT, records.LOG))
    yield from partial_files(folder)
    yield from retest_files(folder)
    yield from code_files(folder)
    yield from folder.glob("tensorboard/events.out.tfevents.*")
    yield from (table_file(folder, table_id) for table_id in run.table_ids)
    yield folder / LABEL
