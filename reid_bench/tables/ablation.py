"""Lays out a measured table with a column for each module in which its rows differ."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from reid_bench.results.modules import Module, modules
from reid_bench.results.scored import Row, Table
from reid_bench.tables import captions
from reid_bench.tables.formatted import TICK, Cell, FormattedTable, Group
from reid_bench.tables.measured import format_scores
from reid_bench.tables.objects import measured_objects
from reid_bench.tables.options import DisplayOptions, short_name
from reid_bench.tables.protocol_names import column_of, dataset_names, galleries_of

MOST_COLUMNS = 10  # rows that differ in more are other methods, not an ablation
_MOST_KEYS = 6  # that the legend names for one column
Modules = tuple[list[Module], dict[str, int]]  # with each row's place in their values, by its label


def format_ablations(tables: list[Table], options: DisplayOptions) -> Iterator[FormattedTable]:
    found = _modules_by_table(tables)
    for table, context, dataset in zip(tables, captions.contexts(tables), dataset_names(tables), strict=True):
        plain = format_scores(table, options, context)
        plain.key = f"ablation {plain.key}"
        named = {short_name(name): name for name in table.protocols if not table.retested}
        plain.groups = [
            _as_in_papers(x, named[x.heading], dataset) if x.heading in named else x for x in plain.groups
        ]
        columns, places = found[table.spec.id]
        if len(columns) > MOST_COLUMNS:
            plain.hints.append(
                f"The rows of {table.spec.name} differ in too many settings for a column each."
            )
        if not 0 < len(columns) <= MOST_COLUMNS:
            yield plain
            continue
        rows = iter(table.rows)
        lines = [
            line._replace(
                cells=[_cells(columns, None if line.aside else places.get(next(rows).label)), *line.cells]
            )
            for line in plain.lines
        ]
        groups = [Group("", [column.name for column in columns], words=True), *plain.groups]
        legend = [_explained(column) for column in columns if column.keys != [column.name]]
        yield replace(plain, groups=groups, lines=lines, legend=[*legend, *plain.legend])


def ablation_objects(tables: list[Table], options: DisplayOptions) -> Iterator[dict[str, Any]]:
    found = _modules_by_table(tables)
    for table in tables:
        columns, places = found[table.spec.id]
        for each in measured_objects(table, options):
            place = places.get(each["row"])
            yield each | {"modules": None if place is None else {x.name: x.values[place] for x in columns}}


def _modules_by_table(tables: list[Table]) -> dict[str, Modules]:
    """All conditions of a table get the same columns, although some have only a few of its rows."""
    rows: dict[str, dict[str, Row]] = {}
    for table in tables:
        rows.setdefault(table.spec.id, {}).update({row.label: row for row in (*table.rows, *table.scored)})
    found = {}
    for spec in {table.spec.id: table.spec for table in tables}.values():
        known = (rows[spec.id][x.label] for x in spec.rows if x.label in rows[spec.id])
        configs = {row.label: row.config for row in known if row.config}
        # A control, which trains nothing, has no modules.
        configs = {label: config for label, config in configs.items() if config.get("losses")} or configs
        columns = modules(list(configs), list(configs.values()), spec.columns) if configs else []
        found[spec.id] = columns, {label: place for place, label in enumerate(configs)}
    return found


def _cells(columns: list[Module], place: int | None) -> list[Cell]:
    values = ["" if place is None else column.values[place] for column in columns]
    return [Cell(TICK if value is True else value or "", unticked=value is False) for value in values]


def _as_in_papers(group: Group, protocol: str, dataset: str) -> Group:
    column = column_of(protocol)
    heading = ", ".join(filter(None, (column.heading, galleries_of(protocol))))
    return group._replace(heading=heading, over=dataset)


def _explained(column: Module) -> str:
    more = len(column.keys) - _MOST_KEYS
    keys = ", ".join(column.keys[:_MOST_KEYS]) + (f" and {more} more" if more > 0 else "")
    return f"The column {column.name} is the setting{'s' if len(column.keys) > 1 else ''} {keys}."
