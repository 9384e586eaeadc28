"""The mAP under each single corruption, in one table for a protocol."""

from collections import defaultdict

from reid_bench.results.retests import corruption_of
from reid_bench.results.scored import Row, Table
from reid_bench.tables import captions
from reid_bench.tables.formatted import Cell, FormattedTable, Group, Line
from reid_bench.tables.options import short_name


def scored_protocols(table: Table) -> list[str]:
    """Returns the protocols that some row has a score for, without those of a single corruption."""
    return [
        name
        for name in table.protocols
        if any(name in row.scores for row in table.rows) and not corruption_of(name, table.data.protocols)[1]
    ]


def format_corruptions(table: Table, protocol: str, context: str) -> FormattedTable | None:
    """Returns a column for each corruption and strength, or None if the table has no such scores."""
    names: dict[str, dict[str, str]] = defaultdict(dict)  # by corruption and strength
    for name in table.protocols:
        own, corruption, strength = corruption_of(name, table.data.protocols)
        if corruption and own == protocol:
            names[corruption][str(strength)] = name
    if not names:
        return None
    groups = [Group(corruption, list(strengths)) for corruption, strengths in names.items()]
    lines = [
        Line(captions.label(row), [[_cell(row, name) for name in each.values()] for each in names.values()])
        for row in table.rows
        if protocol in row.scores
    ]
    subject = f"mAP on {short_name(protocol)} by corruption and strength"
    title = f"{captions.name(table)}, {subject}: {', '.join(captions.budget(table))}"
    return FormattedTable(title, context, groups, lines)


def _cell(row: Row, protocol: str) -> Cell:
    return Cell(f"{row.scores[protocol]['mAP'].mean:.1f}" if protocol in row.scores else "")
