"""Leaderboards of an output folder, and of published numbers."""

from collections.abc import Collection
from pathlib import Path

from reid_bench.contracts.errors import UserError, suggestion
from reid_bench.results.board import Leaderboard
from reid_bench.results.collect import collect
from reid_bench.results.index import INDEX, read_index
from reid_bench.results.published import quotes
from reid_bench.results.rows import CONDITIONS
from reid_bench.results.view import Names, choose, make_view, matches, short_name


def leaderboard(
    out: Path | str | None = None,
    *,
    only: Collection[tuple[str, ...]] | None = None,
    tables: Names = None,
    conditions: Names = None,
    protocols: Names = None,
    metrics: Names = None,
    changes: Names = None,
    sort: str | None = None,
    cost: bool = False,
    published: bool = False,
) -> Leaderboard:
    """The tables of the runs in `out`; with `published`, also the papers' tables, which need no runs.

    `only` holds the `Entry.key` of each row to show. The other options are those of the command.
    """
    view = make_view(protocols, metrics, changes, sort, cost)
    if out is None and not published:
        raise UserError("name the folder that `run` wrote to, such as `runs`, or pass --published.")
    folder = Path(out or ".").expanduser()
    entries = [] if out is None else read_index(folder)
    if out is not None and not entries and only is None:
        raise UserError(
            f"{folder} holds no results (no rows in {INDEX}). Name the folder given to `run --out`."
        )
    quoted = list(quotes()) if published else []

    if names := choose("table", tables, [*(e.table for e in entries), *(q.source.name for q in quoted)]):
        entries = [entry for entry in entries if entry.table in names]
        quoted = [quote for quote in quoted if quote.source.name in names]
    wanted = choose("condition", conditions, CONDITIONS) or CONDITIONS
    measured = [table for table in collect(folder, entries, only) if table.condition in wanted]
    if conditions and entries and not measured:
        raise UserError(f"no row in {folder} is scored as {' or '.join(wanted)}. Leave out --conditions.")

    known = [name for table in measured for name in table.protocols]
    known += [
        name for quote in quoted for column, _ in quote.columns for name in (column.name, *column.beside)
    ]
    for pattern in view.protocols:
        if not any(matches(name, pattern) for name in set(known)):
            raise UserError(f"no protocol '{pattern}'. {suggestion(pattern, map(short_name, known))}")
    shown = [view.ordered(table) for table in measured if view.chosen(table.protocols) or not table.protocols]
    return Leaderboard(shown, quoted, view)
