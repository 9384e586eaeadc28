"""Tables for a terminal of 100 columns. What does not fit side by side continues in a block below."""

import textwrap
from dataclasses import replace
from typing import NamedTuple

from prettytable import HRuleStyle, PrettyTable
from rich.cells import cell_len

from reid_bench.tables.formatted import (
    DAGGER,
    Cell,
    FormattedTable,
    Line,
    footnotes,
    labelled,
    legend_of,
    numbered_notes,
    printable,
)

WIDTH = 100
_LABEL = 30  # a longer label wraps before any column is moved to another block
_GAP, _RULE = "  ", 3  # between a group's columns; the width of " | "


class _Panel(NamedTuple):
    """A group's columns, joined into lines of equal width. The first line heads them."""

    heading: str
    lines: list[str]
    width: int
    over: str


def render(tables: list[FormattedTable], hints: list[str]) -> str:
    numbers = footnotes(tables)
    blocks, context = [], None
    for table in tables:
        if table.context != context:
            context = table.context
            blocks.append(_wrap(f"== {context}"))
        blocks.append(
            "\n".join(filter(None, (_wrap(table.title), _draw(table, numbers), _wrap(table.sizes))))
        )
    notes = [*numbered_notes(tables), *legend_of(tables, "*", "^", hints=True), *hints]
    blocks.append("\n".join(map(_wrap, notes)))
    return "\n\n".join(filter(None, blocks))


def _draw(table: FormattedTable, numbers: dict[str, int]) -> str:
    labels, lines = [table.label_heading], list[Line]()
    for line, section in zip(table.lines, table.new_sections(), strict=True):
        if section:
            labels.append(f"-- {section}")
            lines.append(Line("", [[Cell()] * len(cells) for cells in line.cells]))
        labels.append(("  " if line.aside else "") + printable(labelled(line, numbers)))
        lines.append(line)
    table = replace(table, lines=lines)
    room = WIDTH - 1 - min(max(map(cell_len, labels)), _LABEL)
    blocks: list[list[_Panel]] = []
    for panel in _panels(table, room - _RULE):
        if not blocks or _width([*blocks[-1], panel]) > room:
            blocks.append([])
        blocks[-1].append(panel)
    return "\n\n".join(_block(labels, panels) for panels in blocks)


def _block(labels: list[str], panels: list[_Panel]) -> str:
    drawn = PrettyTable(header=False, hrules=HRuleStyle.NONE)
    above = [[panel.over for panel in panels]] if any(panel.over for panel in panels) else []
    above.append([panel.heading for panel in panels])
    drawn.add_rows([["", *headings] for headings in above])
    for place, label in enumerate(labels):
        drawn.add_row([label, *(panel.lines[place] for panel in panels)])
    drawn.align = "l"
    widths = [WIDTH - 1 - _width(panels), *(panel.width for panel in panels)]
    for field, width in zip(drawn.field_names, widths, strict=True):
        drawn.max_width[field] = max(width, 1)
    lines = [line[1:-1].rstrip() for line in drawn.get_string().split("\n")]  # without the outer rules
    label_width = min(max(map(cell_len, labels)), widths[0])
    lines.insert(len(above) + 1, "+".join("-" * (width + 2) for width in (label_width, *widths[1:]))[:-1])
    return "\n".join(lines)


def _panels(table: FormattedTable, room: int) -> list[_Panel]:
    panels = []
    for place, (heading, names, over, words) in enumerate(table.groups):
        chunks: list[list[list[str]]] = []
        for index, name in enumerate(names):
            cells = [line.cells[place][index] for line in table.lines]
            column = (_words if words else _column)(printable(name), cells)
            if (
                not chunks
                or sum(cell_len(each[0] + _GAP) for each in chunks[-1]) + cell_len(column[0]) > room
            ):
                chunks.append([])
            chunks[-1].append(column)
        for columns in chunks:
            lines = [_GAP.join(parts) for parts in zip(*columns, strict=True)]
            width = max(cell_len(lines[0]), cell_len(printable(heading)), cell_len(printable(over)))
            stripped = [line.rstrip() for line in lines]
            panels.append(_Panel(printable(heading), stripped, min(width, room), printable(over)))
    return panels


def _words(name: str, cells: list[Cell]) -> list[str]:
    texts = [name, *(printable(cell.text) for cell in cells)]
    width = max(map(cell_len, texts))
    return [text + " " * (width - cell_len(text)) for text in texts]


def _column(name: str, cells: list[Cell]) -> list[str]:
    """The heading and the cells at one width, with the numbers' last digits in line."""
    tails = [_after_number(cell) for cell in cells]
    tail = max(map(len, tails))
    texts = [
        cell.text if cell.text.isalpha() else cell.text + own.ljust(tail)
        for cell, own in zip(cells, tails, strict=True)
    ]
    width = max(cell_len(name), *map(len, texts))
    return [" " * (width - cell_len(name)) + name, *(text.rjust(width) for text in texts)]


def _after_number(cell: Cell) -> str:
    spread = f"±{cell.spread}" if cell.spread else ""
    marks = {"*": cell.best, "^": cell.second, DAGGER: cell.partial, "~": cell.noise}
    return spread + "".join(mark for mark, applies in marks.items() if applies)


def _width(panels: list[_Panel]) -> int:
    return sum(_RULE + panel.width for panel in panels)


def _wrap(text: str) -> str:
    """Paths stay whole, so that they can be copied."""
    return textwrap.fill(
        printable(text), WIDTH, subsequent_indent="    ", break_long_words=False, break_on_hyphens=False
    )
