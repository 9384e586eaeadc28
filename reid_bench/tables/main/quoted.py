"""The main table's quoted rows: one for each method, however many sources have it."""

import re
from collections import defaultdict
from collections.abc import Sequence

from reid_bench.results.published import Quote
from reid_bench.results.scored import Score
from reid_bench.tables.main.entries import Entry, Figure, Kind
from reid_bench.tables.options import DisplayOptions
from reid_bench.tables.protocol_names import STANDARD, Column, column_of, galleries_of


def quoted_entries(own: Sequence[Quote], published: Sequence[Quote], options: DisplayOptions) -> list[Entry]:
    """Takes a method's figures on one dataset from one source: the user's, or else the one that has most."""
    sources: dict[tuple[str, Kind], dict[str, list[tuple[Quote, dict[Column, Figure]]]]] = defaultdict(dict)
    mine = set(map(id, own))
    for quote in (*own, *published):
        figures = _quoted_figures(quote, options, any_protocol=id(quote) in mine)
        if figures and not quote.table.ablation:
            row = quote.row
            kind: Kind = "re-ranked" if row.reranking is True else ""
            kind = "with attribute labels" if row.attribute_inputs is True else kind
            by_dataset = sources[(row.known_as or row.method).casefold(), kind]
            by_dataset.setdefault(quote.dataset, []).append((quote, figures))

    def preference(source: tuple[Quote, dict[Column, Figure]]) -> tuple[bool, int, bool]:
        quote, figures = source
        count = sum(metric in x.scores for x in figures.values() for metric in options.shown_metrics)
        return id(quote) in mine, count, quote.row.reranking != "unknown"

    entries = []
    for (_, kind), by_dataset in sources.items():
        every = sorted(
            (x for each in by_dataset.values() for x, _ in each),
            key=lambda x: (id(x) not in mine, x.row.reranking == "unknown"),
        )
        venue = next(filter(None, (x.row.venue if id(x) in mine else _venue(x) for x in every)), "")
        entry = Entry(every[0].row.known_as or every[0].row.method, kind, quoted=True, venue=venue)
        for quote, figures in (max(each, key=preference) for each in by_dataset.values()):
            entry.figures |= figures
            note = quote.row.note if id(quote) in mine else f"From {quote.table.cited_as or quote.cited}."
            entry.notes[next(iter(figures)).dataset] = [note]
        entries.append(entry)
    return entries


def _quoted_figures(quote: Quote, options: DisplayOptions, *, any_protocol: bool) -> dict[Column, Figure]:
    def shown(name: str) -> bool:
        return (
            bool(options.chosen([name])) if options.protocols else any_protocol or column_of(name) in STANDARD
        )

    figures = {}
    for column, scores in sorted(
        quote.columns, key=lambda each: galleries_of(each[0].protocol) == options.galleries
    ):
        if scores and (name := next(filter(shown, column.beside), None)):
            drawn = galleries_of(name) and (galleries_of(column.protocol) or "unknown")
            means = {metric: Score(figure, None) for metric, figure in scores.items()}
            figures[column_of(name)] = Figure(means, drawn, (quote, column))
    return figures


def _venue(quote: Quote) -> str:
    """Spells `CVPR-2021` and `CVPR 21` alike."""
    own = quote.source.venue if quote.row.method == quote.source.name else ""
    return re.sub(r"[- ](20)?(\d\d)$", r" 20\2", quote.row.venue or own)
