"""How every figure looks: a page's width, colours that colour-blind readers tell apart, labels as text."""

import math
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from matplotlib import font_manager, style
from matplotlib.figure import Figure
from matplotlib.textpath import text_to_path

from reid_bench.progress import log
from reid_bench.report.fonts import families
from reid_bench.tables.formatted import printable

if TYPE_CHECKING:
    from reid_bench.report.retrievals import Retrieval

Region = tuple[float, float, float, float]  # left, top, width and height, in percent of a figure

WIDTH = 7.0  # inches: both columns of a paper
# Okabe and Ito's palette.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#56B4E9", "#CC79A7", "#000000", "#F0E442")
BLUE, ORANGE, _, VERMILION = COLOURS[:4]
GREY = "#555555"
_SETTINGS = {
    "text.parse_math": False,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "font.size": 8,
    "axes.titlesize": 8.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e4e4e4",
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 3.5,
    "figure.dpi": 200,
}


@dataclass
class Drawing:
    figure: Figure
    caption: str
    left_out: list[str] = field(default_factory=list)  # panels that could not be drawn, and why
    legend_note: str = ""  # what its marks mean, where the figure cannot be read without it
    regions: list[tuple[Region, Retrieval]] = field(default_factory=list)  # which the page can enlarge


@contextmanager
def styled() -> Iterator[None]:
    """Applies the report's matplotlib settings in this block, in place of the user's own."""
    settings = style.context(["default", _SETTINGS | {"font.family": families()}])
    with settings, warnings.catch_warnings(record=True) as raised:
        yield
    messages = (str(warning.message) for warning in raised)
    no_font = "the figures' fonts lack some characters of your labels. Install Noto Sans CJK, or rename them."
    for message in dict.fromkeys(no_font if text.startswith("Glyph ") else text for text in messages):
        log.warning(message)


def blank_figure(height: float) -> Figure:
    """`height` is in inches, without the footer."""
    return Figure((WIDTH, height + 0.25), layout="constrained")


def panels(rows: int, columns: int, height: float, **shared: Any) -> tuple[Figure, Any]:
    """Returns a figure and its axes [rows, columns]."""
    figure = blank_figure(height)
    return figure, figure.subplots(rows, columns, squeeze=False, **shared)


def legend(figure: Figure, handles: Sequence[Any], labels: Sequence[str]) -> None:
    """Adds a legend above the panels, and makes the figure taller to hold it."""
    texts = [wrapped(label, 50) for label in labels]
    longest = max(len(line) for text in texts for line in text.split("\n"))
    columns = min(len(texts), max(1, 105 // (longest + 9)))
    lines = math.ceil(len(texts) / columns) * max(text.count("\n") + 1 for text in texts)
    figure.set_figheight(figure.get_figheight() + 0.17 * lines + 0.1)
    figure.legend(handles, texts, loc="outside upper center", ncols=columns, handlelength=2.6)


def wrapped(text: str, width: int, lines: int = 2) -> str:
    """Wraps text to the width of `width` average letters. If it needs more `lines`, its middle is cut."""
    font = font_manager.FontProperties(size=10)
    for letters in range(width, 2, -1):
        parts = _split_lines(printable(text), letters, lines)
        if all(text_to_path.get_text_width_height_descent(x, font, False)[0] <= 6.3 * width for x in parts):
            break
    return "\n".join(parts)


def _split_lines(text: str, letters: int, lines: int) -> list[str]:
    if len(parts := textwrap.wrap(text, letters)) <= lines:
        return parts
    if len(text) > (room := letters * lines):
        text = f"{text[: room // 2 - 1]}…{text[-(room // 2) :]}"
    return [text[start : start + letters] for start in range(0, len(text), letters)]
