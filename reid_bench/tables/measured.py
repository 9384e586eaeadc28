"""Lays out measured tables: protocols side by side, and under each its metrics and changes."""

from collections.abc import Iterator
from itertools import zip_longest

from reid_bench.results.scored import Change, Row, Table
from reid_bench.tables import captions
from reid_bench.tables.formatted import HEADINGS, Cell, FormattedTable, Group, Line
from reid_bench.tables.options import DisplayOptions, short_name


def format_measured(tables: list[Table], options: DisplayOptions) -> Iterator[FormattedTable]:
    accuracies: list[FormattedTable] = []  # these follow the last condition of their table
    for table, context, following in zip_longest(tables, captions.contexts(tables), tables[1:]):
        yield format_scores(table, options, context)
        if table.condition == "plain" and any(row.attribute_accuracy for row in table.rows):
            accuracies.append(_attribute_accuracy(table, context))
        if following is None or following.spec.id != table.spec.id:
            yield from accuracies
            accuracies = []


def format_scores(table: Table, options: DisplayOptions, context: str) -> FormattedTable:
    protocols, metrics = options.shown(table.protocols), options.shown_metrics
    scored = [row for row in table.rows if row.scores]
    changes = options.changes if any(row.changes for row in scored) else ()
    counts = {row.n for row in scored}
    with_n = len(counts) > 1 or any(row.status == "partial" for row in scored)
    marks = [mark for mark in scored[0].marks if all(mark in row.marks for row in scored)] if scored else []

    columns = [*(HEADINGS[m] for m in metrics), *(f"{HEADINGS[m]} change" for m in changes)]
    groups = [Group(short_name(protocol), columns) for protocol in protocols or [""]]
    extras = [Group("seeds", ["n"])] if with_n else []
    extras += [Group("cost", ["Params (M)", "GFLOPs"])] if options.cost else []
    best = {(protocol, metric): table.best(protocol, metric) for protocol in protocols for metric in metrics}
    lines = []
    for row in table.rows:
        cells = [
            _cells(row, name, metrics, changes, best, row is table.baseline) for name in protocols or [""]
        ]
        if with_n:
            cells.append([Cell(str(row.n))])
        if options.cost:
            cells.append(_cost(row))
        lines.append(
            Line(
                captions.label(row),
                cells,
                captions.reranker_note(table, row) + captions.row_notes(row, marks),
            )
        )
        lines += _quoted(row, protocols, metrics, groups + extras)

    facts = captions.budget(table)
    facts += [captions.counted(scored[0].n, "seed")] if scored and not with_n else []
    facts += [f"changes from {table.baseline.label}"] if changes and table.baseline else []
    facts += [f"with {', '.join(marks)}"] if marks else []
    facts += captions.shared_reranker(table)
    hidden = [] if options.protocols else captions.other_protocols(table, protocols)
    on_changes = captions.on_changes(table) if changes else []
    legend = [
        *captions.explanations(row.spec for row in table.rows),
        captions.SPREAD if max(counts, default=0) > 1 else "",
        "Each seed's score is its mean over the trials." if scored and len(table.trials) > 1 else "",
        *on_changes,
        "" if table.ranks else captions.MIRRORED,
        captions.on_condition(table),
        captions.COST if options.cost else "",
    ]
    hints = ["`run --seeds 0,1,2` gives intervals."] if captions.ONE_SEED in on_changes else []
    hints += [f"`leaderboard --protocols all` adds {', '.join(hidden)}."] if hidden else []
    others = [row.label for row in table.scored if row not in table.rows]
    hints += [f"`leaderboard` also has this table's other rows: {', '.join(others)}."] if others else []
    title = f"{captions.name(table)}, {table.condition}: {', '.join(facts)}"
    caption = ""
    if own := table.spec.caption.rstrip("."):
        title = f"{own}. {title}"
        differing = [*captions.qualifiers(table), *([table.condition] if table.condition != "plain" else [])]
        caption = f"{own} ({', '.join([*differing, *facts])})"
    sizes, key = captions.sizes(table, protocols), f"{table.spec.name} {table.condition}"
    legend = list(filter(None, legend))
    return FormattedTable(title, context, groups + extras, lines, legend, hints, sizes, caption, key)


def _cells(
    row: Row,
    protocol: str,
    metrics: tuple[str, ...],
    changes: tuple[str, ...],
    best: dict[tuple[str, str], float | None],
    is_baseline: bool,
) -> list[Cell]:
    if protocol not in row.scores:
        return [Cell("unscored" if row.scores else row.status), *[Cell()] * (len(metrics) + len(changes) - 1)]
    cells = []
    for metric in metrics:
        (mean, sd), top = row.scores[protocol][metric], best[protocol, metric]
        text = f"{mean:.2f}"
        cells.append(Cell(text, "" if sd is None else f"{sd:.2f}", top is not None and text == f"{top:.2f}"))
    if protocol not in row.changes:
        return cells + [Cell("base" if is_baseline else "")] * len(changes)
    return cells + [_change(row.changes[protocol][metric]) for metric in changes]


def _change(change: Change) -> Cell:
    if change.margin is None:
        return Cell(f"{change.value:+z.1f}")
    return Cell(f"{change.value:+z.1f}", f"{change.margin:.1f}", noise=abs(change.value) <= change.margin)


def _cost(row: Row) -> list[Cell]:
    cost = row.cost
    values = ((cost.parameters / 1e6, 2), (cost.flops / 1e9, 2))
    return [Cell(f"{value:.{digits}f}" if value else "") for value, digits in values]


def _quoted(row: Row, protocols: list[str], metrics: tuple[str, ...], groups: list[Group]) -> list[Line]:
    """The published figures under a measured row, and the measured ones' difference from them."""
    if row.quote is None:
        return []
    figures, gaps = ([[Cell()] * len(group.columns) for group in groups] for _ in range(2))
    for group, protocol in enumerate(protocols):
        for metric, figure in row.quote.scores(protocol).items():
            if metric in metrics:
                figures[group][metrics.index(metric)] = Cell(f"{figure:.2f}")
                if protocol in row.scores:
                    gap = row.scores[protocol][metric].mean - figure
                    gaps[group][metrics.index(metric)] = Cell(f"{gap:+z.2f}")
    lines = [
        Line("quoted", figures, (captions.quoted_note(row.quote),), True),
        Line("difference", gaps, (), True),
    ]
    return [line for line in lines if any(cell.text for cells in line.cells for cell in cells)]


def _attribute_accuracy(table: Table, context: str) -> FormattedTable:
    rows = [row for row in table.rows if row.attribute_accuracy]
    accuracies = [row.attribute_accuracy for row in rows]
    lines = [
        Line(name, [[Cell(f"{each[name]:.1f}" if name in each else "") for each in accuracies]])
        for name in dict.fromkeys(name for each in accuracies for name in each)
    ]
    title = f"{captions.name(table)}, predicted attributes: {', '.join(captions.budget(table))}"
    groups = [Group("accuracy on test images (%)", list(map(captions.label, rows)))]
    return FormattedTable(title, context, groups, lines)
