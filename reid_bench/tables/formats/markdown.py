"""GitHub-flavoured Markdown. Each table names its data, since tables are pasted one at a time."""

import re

from reid_bench.tables.formatted import (
    DAGGER,
    Cell,
    FormattedTable,
    Group,
    Line,
    footnotes,
    for_publishing,
    labelled,
    legend_of,
    numbered_notes,
    printable,
)

# Markup, maths, and what makes an address or an emoji's name active.
_ACTIVE = re.compile(r"[\\`*_\[\]<>|&~$#@!]|:(?=\S)|(?<=www)\.", re.IGNORECASE)


def escape(text: str) -> str:
    return _ACTIVE.sub(r"\\\g<0>", printable(text))


def render(tables: list[FormattedTable]) -> str:
    tables = list(map(for_publishing, tables))
    numbers = footnotes(tables)
    blocks = []
    for table in tables:
        aligned = [":--" if group.words else "--:" for group in table.groups for _ in group.columns]
        rows = [[escape(table.label_heading), *map(escape, table.headings())], [":--", *aligned]]
        for line, section in zip(table.lines, table.new_sections(), strict=True):
            if section:
                rows.append([f"***{escape(section)}***", *[""] * len(aligned)])
            rows.append(_row(line, table.groups, numbers))
        drawn = "\n".join(f"| {' | '.join(row)} |" for row in rows)
        blocks += [f"### {escape(table.title)}", escape(f"Data: {table.context} {table.sizes}"), drawn]
    notes = [*numbered_notes(tables), *legend_of(tables, "Bold", "Italic")]
    blocks.append("\n".join(f"- {escape(note)}" for note in notes))
    return "\n\n".join(filter(None, blocks))


def _row(line: Line, groups: list[Group], numbers: dict[str, int]) -> list[str]:
    texts = [escape(labelled(line, numbers))]
    for group, cells in zip(groups, line.cells, strict=True):
        texts += [escape(cell.text) if group.words else _cell(cell) for cell in cells]
    return [f"*{text}*" if line.aside and text else text for text in texts]


def _cell(cell: Cell) -> str:
    text = f"**{cell.text}**" if cell.best else f"*{cell.text}*" if cell.second else cell.text
    text += f" ± {cell.spread}" if cell.spread else ""
    return text + (DAGGER if cell.partial else "") + (r" \~" if cell.noise else "")
