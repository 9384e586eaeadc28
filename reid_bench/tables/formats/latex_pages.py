"""Cuts a table into pieces that fit a page of the standard article, which is the narrowest in common use."""

import math
from collections.abc import Iterator
from dataclasses import replace

from reid_bench.tables.formats.latex_text import width
from reid_bench.tables.formatted import (
    NO_FIGURE,
    Cell,
    FormattedTable,
    Group,
    Line,
    footnotes,
    legend_of,
    sentence,
)

Places = list[tuple[int, int]]  # of columns: a group, and a column in it
WRAP = 14  # em. A wider column of text is set in several lines
_PAGE_WIDTH, _PAGE_HEIGHT = 345, 540  # points
_SMALLEST = 4.8, 2.0  # points in an em and between two columns, in the smallest type
_USUAL = 10.0, 8.0  # the same in \footnotesize of a 12-point article
_LINE, _NOTES_LINE = 6.3, 8.0  # points


def pieces(table: FormattedTable) -> list[FormattedTable]:
    return [piece for narrow in _narrow(table) for piece in _short(narrow)]


def surely_fits(table: FormattedTable) -> bool:
    """Whether it fits in the usual type."""
    return _points(table, *_USUAL) <= _PAGE_WIDTH and 12 * _lines(table) + other_height(table) <= _PAGE_HEIGHT


def _column_widths(table: FormattedTable) -> list[float]:
    """In em and before any wrapping, the labels first."""
    labels = (label_width(line) + line.aside for line in table.lines)
    widths = [max(width(table.label_heading), *labels)]
    for place, group in enumerate(table.groups):
        for index, name in enumerate(group.columns):
            cells = (_cell_width(line.cells[place][index], table.stacked) for line in table.lines)
            widths.append(max(width(name), *cells))
    return widths


def label_width(line: Line) -> float:
    """With the marks of its footnotes."""
    return width(line.label) + 1.3 * len(line.notes)


def notes(table: FormattedTable) -> list[tuple[int, str]]:
    """Returns the sentences below the table, each with its footnote's number or 0."""
    numbers = footnotes([table])
    legend = legend_of([table], "Bold")
    about = [(0, f"Data: {table.context}"), (0, table.sizes), *((n, note) for note, n in numbers.items())]
    return [(number, sentence(text)) for number, text in (*about, *((0, x) for x in legend)) if text]


def other_height(table: FormattedTable) -> int:
    """The points that the caption and the notes take."""
    caption, below = (
        math.ceil(width(x) * size / _PAGE_WIDTH)
        for x, size in ((table.caption or table.title, 10), (" 00".join(x for _, x in notes(table)), 7.5))
    )
    return round(30 + 14 * caption + _NOTES_LINE * below)


def _cell_width(cell: Cell, stacked: bool) -> float:
    text = width(cell.text) * (1.15 if cell.best else 1) + 0.8 * cell.noise
    spread = width(cell.spread) + 1.2 if cell.spread else 0
    return max(text, spread - 0.2) if stacked else text + spread


def _points(table: FormattedTable, em: float, gap: float) -> float:
    label, *columns = (min(each, WRAP) for each in _column_widths(table))
    total = label * em + gap
    for group in table.groups:
        own, columns = columns[: len(group.columns)], columns[len(group.columns) :]
        sharing = sum(other.over == group.over for other in table.groups)
        heading = max(min(width(group.heading), 2 * WRAP), min(width(group.over), 2 * WRAP) / sharing)
        total += max(sum(own) * em + len(own) * gap, heading * em + gap)
    return total


def _lines(table: FormattedTable) -> int:
    count = 5 + 2 * sum(map(bool, table.new_sections()))
    for line in table.lines:
        cells = [cell for cells in line.cells for cell in cells]
        widest = max(label_width(line), *(width(cell.text) for cell in cells))
        count += math.ceil(1.2 * widest / WRAP) if widest > WRAP else 1
        count += table.stacked and any(cell.spread for cell in cells)
    return count


def _narrow(table: FormattedTable) -> Iterator[FormattedTable]:
    """Keeps together, as far as there is room, a dataset's columns and then a protocol's."""
    if _fits(table) or _fits(table := replace(table, stacked=True)):
        yield table
        return
    blocks: list[Places] = []
    for place, group in enumerate(table.groups):
        own = [(place, index) for index in range(len(group.columns))]
        if place and group.over and group.over == table.groups[place - 1].over:
            blocks[-1] += own
        else:
            blocks.append(own)
    # What describes the rows, such as their modules, stands beside the first scores even if those are few.
    chosen = blocks.pop(0) if table.groups[0].words and _fits(_with_columns(table, blocks[0])) else []
    while blocks:
        block = blocks.pop(0)
        has_scores = any(not table.groups[place].words for place, _ in chosen)
        if len(block) > 1 and not _fits(_with_columns(table, block if has_scores else chosen + block)):
            by_group = [[x for x in block if x[0] == place] for place in dict(block)]
            blocks[:0] = by_group if len(by_group) > 1 else [[column] for column in block]
        elif chosen and not _fits(_with_columns(table, chosen + block)):
            yield _without_empty_lines(_with_columns(table, chosen))
            chosen = block
        else:
            chosen += block
    yield _without_empty_lines(_with_columns(table, chosen))


def _fits(table: FormattedTable) -> bool:
    return _points(table, *_SMALLEST) <= _PAGE_WIDTH


def _without_empty_lines(table: FormattedTable) -> FormattedTable:
    """Leaves out the rows whose figures are all in other pieces."""

    def is_empty(line: Line) -> bool:
        groups = zip(table.groups, line.cells, strict=True)
        return {cell.text for group, cells in groups if not group.words for cell in cells} == {NO_FIGURE}

    return replace(table, lines=[line for line in table.lines if not is_empty(line)] or table.lines)


def _with_columns(table: FormattedTable, columns: Places) -> FormattedTable:
    kept = {place: [index for own, index in columns if own == place] for place in dict(columns)}
    groups: list[Group] = [
        table.groups[place]._replace(columns=[table.groups[place].columns[x] for x in own])
        for place, own in kept.items()
    ]
    lines = [
        line._replace(cells=[[line.cells[place][x] for x in own] for place, own in kept.items()])
        for line in table.lines
    ]
    return replace(table, groups=groups, lines=lines)


def _short(table: FormattedTable) -> Iterator[FormattedTable]:
    if len(table.lines) < 2 or _LINE * _lines(table) + other_height(table) <= _PAGE_HEIGHT:
        yield table
        return
    middle, sections = len(table.lines) // 2, table.new_sections()
    # At a section's start if one is near, and never between a row and its quoted figures.
    cuts = [n for n, line in enumerate(table.lines) if n and not line.aside] or [middle]
    cut = min(cuts, key=lambda n: abs(n - middle) - bool(sections[n]) * middle / 2)
    for lines in (table.lines[:cut], table.lines[cut:]):
        yield from _short(replace(table, lines=lines))
