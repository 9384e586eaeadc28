"""The page's tables, each narrow enough for a sheet of paper, with its LaTeX and CSV."""

import glob
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import batched

from reid_bench.report import findings
from reid_bench.report.corruption_table import format_corruptions, scored_protocols
from reid_bench.report.figure_writer import slug, subject_of
from reid_bench.results.scored import Table
from reid_bench.tables import captions
from reid_bench.tables.formats import latex, spreadsheet
from reid_bench.tables.formatted import FormattedTable, legend_of, numbered_notes
from reid_bench.tables.leaderboard import Leaderboard
from reid_bench.tables.options import DisplayOptions, short_name


@dataclass
class PageTable:
    formatted: FormattedTable
    file: str  # the name to save it under, without an extension
    shows: str
    does_not_show: str
    folded_under: str = ""  # if it is closed at first, the line that opens it
    of_rows: bool = True  # its lines are the suite's rows
    notes: list[str] = field(default_factory=list)

    @property
    def latex(self) -> str:
        return latex.render([self.formatted])

    @property
    def csv(self) -> str:
        return spreadsheet.render_as_laid_out([self.formatted])


def page_tables(tables: Sequence[Table], board: Leaderboard) -> list[PageTable]:
    """Lays out one section's tables. Each has its own footnotes, and a line of the legend is said once."""
    contexts = dict(zip(map(id, board.tables), captions.contexts(board.tables), strict=True))
    laid_out = [each for table in tables for each in _laid_out(table, board.options, contexts[id(table)])]
    # The section explains its rows above the tables.
    said = set(captions.explanations(tables[0].spec.rows))
    for each in laid_out:
        legend = legend_of([each.formatted], "Bold")
        each.notes = numbered_notes([each.formatted]) + [line for line in legend if line not in said]
        if not each.folded_under:
            said.update(legend)
    return laid_out


def _laid_out(table: Table, options: DisplayOptions, context: str) -> Iterator[PageTable]:
    """Yields the two protocols that `leaderboard` shows, then the others in pairs, then further details."""
    protocols, name = scored_protocols(table), slug(subject_of(table))
    first = DisplayOptions().shown(protocols or table.protocols)
    pairs = [first, *batched((each for each in protocols if each not in first), 2, strict=False)]
    for number, pair in enumerate(pairs):
        chosen = replace(options, protocols=tuple(map(glob.escape, pair)), cost=options.cost and not number)
        scores, *accuracies = Leaderboard([table], options=chosen).formatted()
        yield PageTable(
            replace(scores, context=context),
            f"{name}--{slug(short_name(pair[0]))}" if number else name,
            findings.shows(table, pair),
            findings.does_not_show(table, pair),
            f"The same rows on {' and '.join(map(short_name, pair))}" if number else "",
        )
    for accuracy in accuracies:
        yield PageTable(
            replace(accuracy, context=context, label_heading="Attribute"),
            f"{name}--attributes",
            "How often each row predicts each attribute of a test image correctly.",
            "Whether that beats always giving the commoner answer; nor whether it helps to find a person.",
            of_rows=False,
        )
    for protocol in protocols:
        if corruptions := format_corruptions(table, protocol, context):
            yield PageTable(
                corruptions,
                f"{name}--each-{slug(short_name(protocol))}",
                "Each row's mean mAP under one corruption at a time, from the mildest to the strongest.",
                "Whether a difference is more than luck; nor what real cameras do, as these are simulated.",
                f"Each corruption on {short_name(protocol)}",
            )
