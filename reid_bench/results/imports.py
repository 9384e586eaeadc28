"""The table of imported checkpoints, which no suite defines: each import brings its own row."""

from collections.abc import Iterator

from reid_bench.results.index import RowSpec, TableSpec
from reid_bench.results.stored_runs import StoredRun

IMPORTS = "Imported checkpoints"  # the name of both the suite and the table
ImportedRows = list[tuple[RowSpec, list[StoredRun]]]


def imported_tables(
    tables: list[TableSpec], runs: list[StoredRun]
) -> Iterator[tuple[TableSpec, ImportedRows]]:
    """One table for each dataset. Checkpoints of several trials under one label make one row.

    Another checkpoint of the same label and trial starts the row `LABEL (2)`. It is no second seed: both may
    be epochs of one training.
    """
    specs = {table.id: table for table in tables if table.kind == "imports"}
    by_data: dict[tuple[str, ...], tuple[TableSpec, ImportedRows]] = {}
    for run in sorted(runs, key=lambda run: (run.finished, run.name)):
        if table := next((specs[each] for each in run.table_ids if each in specs), None):
            _, rows = by_data.setdefault(table.data.key, (table, []))
            _add(rows, table.rows[0], run)
    for table, rows in by_data.values():
        yield table.model_copy(update={"rows": [row for row, _ in rows]}), rows


def _add(rows: ImportedRows, spec: RowSpec, run: StoredRun) -> None:
    taken = {row.label: (row, members) for row, members in rows}
    label, number = spec.label, 1
    while label in taken:
        row, members = taken[label]
        if row.setup == spec.setup and all(_may_join(run, other) for other in members):
            members.append(run)
            return
        number += 1
        label = f"{spec.label} ({number})"
    rows.append((spec.model_copy(update={"label": label, "asked": []}), [run]))


def _may_join(run: StoredRun, other: StoredRun) -> bool:
    """Whether they are of different trials, or copies of one import."""
    same_import = run.record and other.record and run.record.id == other.record.id
    return bool(same_import) or run.slot != other.slot
