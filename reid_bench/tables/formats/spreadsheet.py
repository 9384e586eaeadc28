"""CSV in which no text is taken for a formula."""

import csv
import io
import json
from collections.abc import Sequence
from typing import Any

from reid_bench.contracts.scores import METRICS
from reid_bench.tables.formatted import NO_FIGURE, TICK, Cell, FormattedTable, printable
from reid_bench.tables.objects import DETAILS

_FORMULA = tuple("=+-@\uff1d\uff0b\uff0d\uff20")  # Excel also takes the full-width forms


def render(objects: list[dict[str, Any]], metrics: Sequence[str]) -> str:
    left_out = {name for m in METRICS if metrics and m not in metrics for name in (m, *DETAILS[m])}
    names = [name for name in dict.fromkeys(key for each in objects for key in each) if name not in left_out]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(names)
    writer.writerows([_field(each.get(name)) for name in names] for each in objects)
    return text.getvalue().removesuffix("\n")


def render_as_laid_out(tables: list[FormattedTable]) -> str:
    """One line for each line of the tables. The marks that a number cannot carry get columns of their own."""
    objects = []
    for table in tables:
        words = [group.words for group in table.groups for _ in group.columns]
        for line in table.lines:
            cells = dict(zip(table.headings(), (cell for cells in line.cells for cell in cells), strict=True))
            row: dict[str, Any] = {"section": line.section} if line.section else {"table": table.title}
            row[table.label_heading or "row"] = line.label
            for (name, cell), is_text in zip(cells.items(), words, strict=True):
                row[name] = _words(cell) if is_text else _number(cell)
                if cell.spread:
                    row[f"{name} {'interval' if name.endswith('change') else 'sd'}"] = float(cell.spread)
            objects.append((row, _about(table, line.notes, cells)))
    names = _in_order([list(row) for row, _ in objects])
    return render([{name: row.get(name) for name in names} | about for row, about in objects], ())


def _about(table: FormattedTable, notes: tuple[str, ...], cells: dict[str, Cell]) -> dict[str, str]:
    marked = {mark: [x for x in cells if getattr(cells[x], mark)] for mark in ("best", "second", "partial")}
    return {mark: "; ".join(names) for mark, names in marked.items()} | {
        "notes": " ".join(notes),
        "data": table.context,
    }


def _in_order(lists: list[list[str]]) -> list[str]:
    """Joins the lists, with each new name after the one that it follows in its own list."""
    names: list[str] = []
    for own in lists:
        for before, name in zip([None, *own], own, strict=False):
            if name not in names:
                names.insert(names.index(before) + 1 if before else 0, name)
    return names


def _words(cell: Cell) -> str:
    """A missing tick is spelt out, since another table's rows leave its column empty."""
    return "yes" if cell.text == TICK else "no" if cell.unticked else cell.text


def _number(cell: Cell) -> float | str:
    return float(cell.text) if cell.text[-1:].isdigit() else cell.text.replace(NO_FIGURE, "")


def _field(value: object) -> object:
    if isinstance(value, float):
        return f"{value:z.4f}"
    if isinstance(value, list | dict):
        value = json.dumps(value, ensure_ascii=False) if value else ""
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if text.startswith(_FORMULA) else text
