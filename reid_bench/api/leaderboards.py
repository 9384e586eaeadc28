"""Leaderboards of output folders, and of published numbers."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import get_args

from reid_bench.api.folders import Folders, paths_of, read_folders
from reid_bench.contracts.errors import UserError, suggestion
from reid_bench.contracts.scores import CONDITIONS, is_retested
from reid_bench.progress import log
from reid_bench.results.catalog import Catalog
from reid_bench.results.collect import Selection, collect
from reid_bench.results.published import Quote, quotes
from reid_bench.results.scored import Table
from reid_bench.tables.leaderboard import Layout, Leaderboard
from reid_bench.tables.main.entries import kind_of
from reid_bench.tables.main.layout import MainTable
from reid_bench.tables.main.measured import measured_entries
from reid_bench.tables.main.quoted import quoted_entries
from reid_bench.tables.options import DisplayOptions, Names, choose, display_options, matches, short_name
from reid_bench.tables.protocol_names import GALLERIES


def leaderboard(
    out: Folders | None = None,
    *,
    only: Selection | None = None,
    layout: Layout = "suite",
    tables: Names = None,
    rows: Names = None,
    conditions: Names = None,
    protocols: Names = None,
    metrics: Names = None,
    changes: Names = None,
    sort: str | None = None,
    cost: bool = False,
    published: bool | None = None,
    quote: Path | str | Sequence[Path | str] = (),
    galleries: str = "official",
) -> Leaderboard:
    """The tables of one folder or of several, joined. `published` adds the papers' tables, which need none.

    `only` is how `run` shows its own rows. The other options are those of the command.
    """
    for kind, name, known in (("layout", layout, get_args(Layout)), ("galleries", galleries, GALLERIES)):
        if name not in known:
            raise UserError(f"no {kind} '{name}'. {suggestion(name, known)}")
    options = replace(display_options(protocols, metrics, changes, sort, cost), galleries=galleries)
    published = layout == "main" if published is None else published
    if not (out or published or quote):
        raise UserError("name the folder that `run` wrote to, such as `runs`, or pass --published.")
    catalog = read_folders(out) if out else Catalog([], [])
    where = " ".join(shlex.quote(str(folder.path)) for folder in catalog.folders)
    hints = _on_unused_runs(catalog, where)
    if out and not catalog.tables:
        raise UserError(
            f"{where} holds no tables. Run your suites: they take in any finished run. {''.join(hints)}"
        )
    own, quoted = _read_quotes(paths_of(quote), catalog), list(quotes()) if published else []

    sources = [] if layout == "main" else [each.source.name for each in quoted]
    if names := choose("table", tables, [*(table.spec.name for table in catalog.tables), *sources]):
        catalog.tables = [table for table in catalog.tables if table.spec.name in names]
        quoted = [each for each in quoted if each.source.name in names or layout == "main"]
    measured = collect(catalog, only)
    if wanted := choose("condition", conditions, [*CONDITIONS, *(table.condition for table in measured)]):
        measured = [table for table in measured if table.condition in wanted]
    if conditions and catalog.tables and not measured:
        raise UserError(f"no row in {where} is scored as {' or '.join(wanted)}. Leave out --conditions.")
    if rows:
        measured, own, quoted = _with_rows(rows, measured, own, quoted)
    _check_protocols(options, measured, own + quoted)

    shown = [table for table in measured if options.chosen(table.protocols) or not table.protocols]
    if layout == "main":
        main = _main_table(shown, own, quoted, wanted, options)
        return Leaderboard(main.tables, own + quoted, options, hints, layout, main)
    ordered = list(map(options.ordered, shown))
    return Leaderboard(ordered, own + quoted, options, hints if only is None else [], layout)


def _on_unused_runs(catalog: Catalog, where: str) -> list[str]:
    unused = sum(run.status == "done" and bool(run.record and run.record.scores) for run in catalog.unused())
    return (
        [f"Finished runs that no table uses: {unused:,}. `reid-bench runs {where}` lists them."]
        if unused
        else []
    )


def _read_quotes(files: list[Path], catalog: Catalog) -> list[Quote]:
    if not files:
        return []
    from reid_bench.tables.quote_file import read_quotes

    tested = [table.spec.data for table in catalog.tables if table.spec.data.split == "test"]
    protocols = dict.fromkeys(name for data in tested for name in data.protocols)
    return [quote for file in dict.fromkeys(files) for quote in read_quotes(file, protocols)]


def _with_rows(
    rows: Names, tables: list[Table], own: list[Quote], quoted: list[Quote]
) -> tuple[list[Table], list[Quote], list[Quote]]:
    """Keeps the rows that `--rows` names. A swept row's own label keeps all its values."""
    names = {id(row): {row.label, row.spec.suite_label} for x in tables for row in x.rows}
    names |= {id(x): {x.row.method, x.row.known_as or x.row.method} for x in own + quoted}
    wanted = set(choose("row", rows, (name for each in names.values() for name in sorted(each))))
    wanted = {
        name for each in names.values() for name in each if name.casefold() in map(str.casefold, wanted)
    }
    tables = [replace(x, rows=[row for row in x.rows if names[id(row)] & wanted]) for x in tables]
    own, quoted = ([x for x in each if names[id(x)] & wanted] for each in (own, quoted))
    return [table for table in tables if table.rows], own, quoted


def _check_protocols(options: DisplayOptions, tables: list[Table], quoted: list[Quote]) -> None:
    known = [name for table in tables for name in table.protocols]
    known += [name for x in quoted for column, _ in x.columns for name in (column.name, *column.beside)]
    for pattern in options.protocols:
        if not any(matches(name, pattern) for name in set(known)):
            raise UserError(f"no protocol '{pattern}'. {suggestion(pattern, map(short_name, known))}")


def _main_table(
    tables: list[Table],
    own: list[Quote],
    quoted: list[Quote],
    conditions: Sequence[str],
    options: DisplayOptions,
) -> MainTable:
    """Unless `conditions` names them, mirrored scores and those with true attributes are left out."""
    if others := list(filter(is_retested, conditions)):
        raise UserError(f"the main table has no scores under {others[0]}. Leave out --layout main.")
    tables = [table for table in tables if not table.retested]
    if stale := dict.fromkeys(table.spec.data.dataset for table in tables if table.spec.outdated):
        log.warning(
            "the rows on %s are from before an edit, and stand apart. Repeat their `run` command, which "
            "trains only those that the edit affects.",
            " and ".join(stale),
        )
    if not conditions:
        tables = [x for x in tables if x.ranks and x.condition != "oracle-attributes"]
    if any(table.spec.data.split == "val" for table in tables):
        log.warning("the main table leaves out scores on held-out training people (--split val).")
    tables = [table for table in tables if table.spec.data.split == "test"]
    if unscored := dict.fromkeys(
        f"{row.label} on {x.spec.data.dataset} ({row.status})"
        for x in tables
        for row in x.rows
        if not row.scores
    ):
        log.warning("the main table has no score of %s.", ", ".join(unscored))
    kinds = set(map(kind_of, conditions))
    entries = [x for x in quoted_entries(own, quoted, options) if not conditions or x.kind in kinds]
    if not (entries := entries + measured_entries(tables, options)):
        raise UserError("no score is left for the main table. Leave out an option, or use --layout suite.")
    return MainTable(entries, tables, options)
