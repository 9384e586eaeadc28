"""Saves figures as PDF and PNG, and returns what the page shows of each: a copy, or why it is missing."""

import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from reid_bench.contracts import UserError
from reid_bench.report.embedded import EmbeddedFigure, embed_chart, embed_photos
from reid_bench.report.folder import ReportFolder
from reid_bench.report.style import GREY, Drawing, Region, wrapped
from reid_bench.results.scored import Table

if TYPE_CHECKING:
    from reid_bench.report.retrievals import Retrieval


@dataclass
class FigureEntry:
    """A figure on the page. Without a `file`, it could not be drawn."""

    title: str
    problems: list[str] = field(default_factory=list)
    caption: str = ""
    file: str = ""  # without its extension
    copy: EmbeddedFigure | None = None
    regions: list[tuple[Region, Retrieval]] = field(default_factory=list)  # which can be enlarged


@contextmanager
def catch_problem(problems: list[str], what: str = "") -> Iterator[None]:
    """Adds any exception in this block to `problems`, so that the other figures are still drawn."""
    try:
        yield
    except Exception as error:
        cause = str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"
        problems.append(f"{what} is left out: {cause}" if what else cause)


class FigureWriter:
    def __init__(self, folder: ReportFolder) -> None:
        self.folder = folder
        self.names: set[str] = set()

    def add(
        self, title: str, subject: str, kind: str, footer: str, draw: Callable[[], Drawing]
    ) -> FigureEntry:
        """Draws and saves a figure. `footer` is printed inside it, so that the file names its own data."""
        entry, drawing = FigureEntry(title), None
        with catch_problem(entry.problems):
            drawing = draw()
        if drawing is None:
            return entry
        drawing.figure.supxlabel(
            wrapped(f"{drawing.legend_note} {footer}".strip(), 135, 4), fontsize=6, color=GREY
        )
        name = self._name(slug(subject), slug(kind))
        copy = self._save(drawing.figure, name)
        return FigureEntry(title, drawing.left_out, drawing.caption, name, copy, drawing.regions)

    def _name(self, subject: str, kind: str) -> str:
        """Returns a file name that no other figure and no file of the user's has, numbering it if needed."""
        name, number = f"{subject}--{kind}", 1
        while name in self.names or not all(
            self.folder.is_free(f"figures/{name}.{extension}") for extension in ("png", "pdf")
        ):
            number += 1
            name = f"{subject}-{number}--{kind}"
        self.names.add(name)
        return name

    def _save(self, figure: Figure, name: str) -> EmbeddedFigure:
        canvas = FigureCanvasAgg(figure)
        canvas.draw()  # type: ignore[no-untyped-call]
        picture = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")  # type: ignore[no-untyped-call]
        figure.set_layout_engine(None)  # the PDF keeps this layout, which took most of the time
        picture.save(png := io.BytesIO(), "PNG", dpi=(figure.dpi, figure.dpi), compress_level=3)
        figure.savefig(pdf := io.BytesIO(), format="pdf", metadata={"CreationDate": None})
        self.folder.write(f"figures/{name}.png", png.getvalue())
        self.folder.write(f"figures/{name}.pdf", pdf.getvalue())
        if any(panel.images for panel in figure.axes):
            return embed_photos(picture, figure.dpi)
        return embed_chart(picture, png.getvalue(), pdf.getvalue())


def subject_of(table: Table, *, with_condition: bool = True) -> str:
    """Returns the words with which the names of a table's files begin."""
    spec, condition = table.spec, table.condition if with_condition else ""
    return f"{spec.data.dataset} {spec.name[:40]} {condition} {' '.join(spec.short_overrides())}"


def slug(text: str) -> str:
    """Returns the text as a name that is safe in any file system, in a link and in LaTeX."""
    return "-".join(re.findall("[a-z0-9]+", text.lower()))[:80].strip("-")
