"""Reads an output folder: its runs, and its tables from the index or, failing that, from the runs."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from reid_bench.contracts.errors import UserError
from reid_bench.results.index import INDEX, Index, TableSpec
from reid_bench.results.labels import LABEL, read_table_copy, table_ids, write_label, write_table_copy
from reid_bench.results.stored_runs import StoredRun, read_runs
from reid_bench.storage import atomic, writing


@dataclass
class OutputFolder:
    path: Path
    runs: list[StoredRun]
    tables: list[TableSpec]
    retired: set[str]
    bad_index: str = ""  # why the index was not read


def read_folder(out: Path, prefix: str = "") -> OutputFolder:
    """Reads a folder of either format, and writes nothing. `prefix` goes before each run's name."""
    folder = OutputFolder(out, read_runs(out, prefix), [], set())
    try:
        _read_index(folder)
    except FileNotFoundError, NotADirectoryError:
        pass
    except OSError as error:
        folder.bad_index = f"cannot read {out / INDEX}: {error.strerror}. Check its permissions."
    except ValueError, AttributeError, RecursionError:
        folder.bad_index = (
            f"{out / INDEX} is damaged, or another program's. Move it away: the runs' own folders say what "
            "their tables are."
        )
    _recover_tables(folder)
    return folder


def _read_index(folder: OutputFolder) -> None:
    content = json.loads((folder.path / INDEX).read_bytes())
    version = content.get("format")
    if version == 1:
        from reid_bench.results.format1 import Index1, migrated_tables

        folder.tables = list(migrated_tables(Index1.model_validate(content), folder.runs))
    elif isinstance(version, int) and version > 2:
        raise UserError(f"{folder.path / INDEX} was written by a newer reid-bench. Upgrade to read it.")
    else:
        index = Index.model_validate({**content, "format": version})
        folder.tables, folder.retired = index.tables, set(index.retired)


def _recover_tables(folder: OutputFolder) -> None:
    """Adds the tables that the index lacks, from the copies in imported or copied runs."""
    known = {table.id: table for table in folder.tables}
    for run in folder.runs:
        for table_id in run.table_ids:
            new = table_id not in known and table_id not in folder.retired
            if new and (table := read_table_copy(run.folder, table_id)):
                for row in table.rows:
                    row.asked = []  # its other runs may have stayed behind
                known[table_id] = table
    folder.retired.update(old for table in known.values() for old in table.replaces)
    folder.tables = [table for table in known.values() if table.id not in folder.retired]


@contextmanager
def editing(out: Path) -> Iterator[OutputFolder]:
    """Yields the folder under a lock, and saves its tables afterwards, in the present format."""
    from filelock import FileLock

    with writing(out):
        out.mkdir(parents=True, exist_ok=True)
        with FileLock(out / ".index.lock"):
            folder = read_folder(out)
            if folder.bad_index:
                raise UserError(folder.bad_index)
            _finish_migration(folder)
            yield folder
            tables = [table for table in folder.tables if table.kind != "imports"]
            with atomic(out / INDEX) as partial:
                index = Index(tables=tables, retired=sorted(folder.retired))
                partial.write_text(index.model_dump_json(), encoding="utf-8")


def _finish_migration(folder: OutputFolder) -> None:
    """Writes the labels and tables that a format-1 index gave the runs. Their own files stay as they are."""
    tables = {table.id: table for table in folder.tables}
    for run in folder.runs:
        if run.label and not (run.folder / LABEL).exists():
            write_label(run.folder, run.label)
        for table_id in tables.keys() & (set(run.table_ids) - set(table_ids(run.folder))):
            write_table_copy(run.folder, tables[table_id])
