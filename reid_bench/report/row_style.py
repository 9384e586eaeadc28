"""A row's colour, marker and dashes, which are the same in every figure and beside its name on the page."""

from typing import Any

from reid_bench.report.style import COLOURS
from reid_bench.results.index import TableSpec

# Okabe and Ito's without their faint yellow, then some of Paul Tol's muted palette.
_COLOURS = (*COLOURS[:7], "#882255", "#999933", "#332288", "#44AA99", "#AA4499", "#117733")
_MARKERS = "os^Dv"
_DASHES = ("-", "--", "-.", ":")


def row_style(table: TableSpec, label: str) -> dict[str, Any]:
    """Goes by the row's place in the suite, so it holds whichever other rows a figure has."""
    number = [row.label for row in table.rows].index(label)
    return {"color": _COLOURS[number % len(_COLOURS)], **line_pattern(number)}


def line_pattern(number: int) -> dict[str, Any]:
    """Returns a marker and dashes, which tell lines apart even in grey."""
    return {"marker": _MARKERS[number % len(_MARKERS)], "linestyle": _DASHES[number % len(_DASHES)]}
