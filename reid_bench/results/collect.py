"""From a catalog to tables whose rows may be ranked together."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import cache

from reid_bench.contracts.scores import Condition, in_table_order
from reid_bench.results.catalog import Catalog, TableRuns
from reid_bench.results.changes import add_changes
from reid_bench.results.index import RetestSpec
from reid_bench.results.published import quote_beside
from reid_bench.results.queries import read_person_sums
from reid_bench.results.retests import retest_conditions
from reid_bench.results.rows import load_row
from reid_bench.results.scored import Row, Table

Selection = Mapping[str, Collection[str]]  # rows' labels, by the id of their table


def collect(catalog: Catalog, only: Selection | None = None) -> list[Table]:
    """Returns a table for each condition and budget of each of the catalog's tables.

    `only` hides the other rows. They still count as the baseline or the best.
    """
    busy = any(run.status == "running" for run in catalog.runs)
    by_data: dict[tuple[object, ...], list[Table]] = defaultdict(list)
    for source in catalog.tables:
        if only is None or source.ids & only.keys():
            shown = None if only is None else {label for each in source.ids for label in only.get(each, ())}
            by_data[source.spec.data.key, source.spec.scale] += _tables(source, shown, busy)
    return [table for tables in by_data.values() for table in tables]


def _tables(source: TableRuns, shown: set[str] | None, busy: bool) -> Iterator[Table]:
    retests = retest_conditions(source.spec.retests)
    loaded = [
        load_row(row, retests, with_trials=source.spec.data.trials > 1, busy=busy) for row in source.rows
    ]
    read = cache(read_person_sums)
    own = in_table_order(condition for each in loaded for condition in each if condition not in retests)
    for condition in (*own, *retests):
        for rows in _alike([each[condition] for each in loaded if condition in each]):
            if visible := [row for row in rows if shown is None or row.label in shown]:
                table = _table(source, rows, condition, retests.get(condition))
                add_changes(table, read)
                table.rows = visible
                yield table


def _alike(rows: list[Row]) -> list[list[Row]]:
    """Groups rows by their steps and trials. A row without a score starts no group of its own."""
    keys = [(row.spec.steps, row.trials) for row in rows]
    groups: dict[object, list[Row]] = {key: [] for key, row in zip(keys, rows, strict=True) if row.scores}
    if not groups:
        return [rows]
    for key, row in zip(keys, rows, strict=True):
        groups.get(key, next(iter(groups.values()))).append(row)
    return list(groups.values())


def _table(source: TableRuns, rows: list[Row], condition: Condition, retest: RetestSpec | None) -> Table:
    first = max(rows, key=lambda row: (bool(row.scores), bool(row.slots)))
    for row in rows:
        row.quote = quote_beside(source.spec, row.label, condition)
    scored = [row for row in rows if row.scores]
    table = Table(
        source.spec,
        source.variant,
        condition,
        first.spec.steps,
        first.trials,
        [],
        rows,
        scored,
        retest=retest,
    )
    table.protocols += dict.fromkeys([*table.data.protocols, *(name for row in rows for name in row.scores)])
    return table
