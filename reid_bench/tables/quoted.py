"""Lays out published tables. Their rows were not scored alike, so none is marked as the best."""

from collections.abc import Iterator
from itertools import groupby

from reid_bench.results.published import Quote, in_words
from reid_bench.tables.formatted import HEADINGS, Cell, FormattedTable, Group, Line
from reid_bench.tables.options import DisplayOptions

_USED = Group("used", ["Re-rank", "Attrs"])
_LEGEND = "used: re-ranking, and attribute labels as inputs to the model. unknown: the source does not say."


def format_quoted(quotes: list[Quote], options: DisplayOptions) -> Iterator[FormattedTable]:
    for (cited, dataset), members in groupby(quotes, key=lambda quote: (quote.cited, quote.dataset)):
        rows = [quote for quote in members if any(scores for _, scores in quote.columns)]
        if not rows:
            continue
        first = rows[0]
        metrics = [
            metric for metric in options.metrics or first.table.metrics if metric in first.table.metrics
        ]
        columns = {
            place: column
            for place, (column, _) in enumerate(first.columns)
            if options.chosen([column.name, *column.beside])
        }
        if not metrics or not columns:
            continue
        if options.sort:
            rows.sort(key=lambda quote: -quote.columns[min(columns)][1].get(options.sort or "", -1))
        groups = [Group(column.name, [HEADINGS[metric] for metric in metrics]) for column in columns.values()]
        lines = [_line(quote, list(columns), metrics) for quote in rows]
        unsaid = any(column.protocol == "unknown" for column in columns.values())
        title = f"{cited}, on {dataset}: quoted{', exact protocol unknown' if unsaid else ''}"
        context = f"Quoted, not measured here. {first.source.citation}".strip()
        yield FormattedTable(title, context, [*groups, _USED], lines, [_LEGEND])


def _line(quote: Quote, places: list[int], metrics: list[str]) -> Line:
    figures = [quote.columns[place][1] for place in places]
    cells = [[Cell(f"{scores[m]:.2f}" if m in scores else "-") for m in metrics] for scores in figures]
    inputs = [Cell(in_words(quote.row.reranking)), Cell(in_words(quote.row.attribute_inputs))]
    return Line(quote.row.method, [*cells, inputs], (quote.row.note,) if quote.row.note else ())
