"""From an output folder to tables whose rows may be ranked together."""

from collections import defaultdict
from collections.abc import Collection
from functools import cache
from pathlib import Path

from reid_bench.contracts.scores import Condition
from reid_bench.results.changes import add_changes
from reid_bench.results.index import Entry
from reid_bench.results.published import quote_beside
from reid_bench.results.queries import read_person_sums
from reid_bench.results.rows import CONDITIONS, load_row
from reid_bench.results.tables import Row, Table


def collect(out: Path, entries: list[Entry], only: Collection[tuple[str, ...]] | None = None) -> list[Table]:
    """With `only`, just the rows with those keys; their changes are still from the baseline in `out`."""
    wanted = {entry.key for entry in entries} if only is None else set(only)
    by_data: dict[tuple[str, ...], dict[tuple[str, str], list[Entry]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for entry in entries:
        by_data[entry.dataset, entry.root, entry.split, entry.scale][entry.suite, entry.table].append(entry)
    return [
        table
        for named in by_data.values()
        for members in named.values()
        for table in _tables(out, sorted(members, key=lambda entry: entry.position), wanted)
    ]


def _tables(out: Path, entries: list[Entry], wanted: set[tuple[str, ...]]) -> list[Table]:
    baseline = next((entry.baseline for entry in entries if entry.key in wanted), None)
    loaded = [load_row(out, entry) for entry in entries if entry.key in wanted or entry.row == baseline]
    read = cache(read_person_sums)
    tables = []
    for condition in CONDITIONS:
        for rows in _alike([each[condition] for each in loaded if condition in each]):
            if shown := [row for row in rows if row.entry.key in wanted]:
                table = _table(shown, condition)
                table.baseline = next((row for row in rows if row.label == baseline and row.scores), None)
                add_changes(table, read)
                tables.append(table)
    return tables


def _alike(rows: list[Row]) -> list[list[Row]]:
    """A row without a score is ranked with nothing, so it needs no table of its own."""
    keys = [(row.entry.fingerprint, row.entry.steps, row.trials) for row in rows]
    groups: dict[object, list[Row]] = {key: [] for key, row in zip(keys, rows, strict=True) if row.scores}
    if not groups:
        return [rows]
    for key, row in zip(keys, rows, strict=True):
        groups.get(key, next(iter(groups.values()))).append(row)
    return list(groups.values())


def _table(rows: list[Row], condition: Condition) -> Table:
    first = max(rows, key=lambda row: (bool(row.scores), bool(row.entry.runs)))
    scored = [row for row in rows if row.scores]
    protocols = dict.fromkeys(name for row in scored or rows for name in (*row.entry.protocols, *row.scores))
    for row in rows:
        row.quote = quote_beside(row.entry, condition)
    return Table(first.entry, condition, first.trials, list(protocols), rows)
