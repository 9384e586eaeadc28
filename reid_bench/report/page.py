"""The HTML page. Everything is inside it, and all text is escaped."""

import re
from base64 import b64encode
from hashlib import sha256
from importlib.resources import files
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined

from reid_bench.report.embedded import EmbeddedPhotos
from reid_bench.report.sections import Chapter
from reid_bench.tables.formatted import Cell, footnotes, labelled, printable


def render(title: str, chapters: list[Chapter], people: bool) -> str:
    style, script = (files(__package__).joinpath(f"page.{kind}").read_text("utf-8") for kind in ("css", "js"))
    environment = Environment(
        loader=PackageLoader("reid_bench.report", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"printable": printable, "text_url": _text_url, "change_style": _change_style}
    environment.globals |= {"footnotes": footnotes, "labelled": labelled, "photos": EmbeddedPhotos()}
    tables = [table for chapter in chapters for section in chapter.sections for table in section.tables]
    return environment.get_template("page.html").render(
        title=title,
        chapters=chapters,
        people=people,
        scales={table.spec.scale for table in tables},
        datasets={table.data.dataset for table in tables},
        style=style,
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )


def _text_url(text: str, media_type: str) -> str:
    content = quote(text + "\n", safe=" ,:/=()", errors="replace")
    return f"data:{media_type};charset=utf-8,{content}"


def _change_style(cell: Cell) -> str:
    """Returns the classes of a change from the baseline. It is `clear` if it is beyond its interval."""
    if not re.fullmatch(r"[-+][\d.]+", cell.text) or float(cell.text) == 0:
        return ""
    direction = "gain" if float(cell.text) > 0 else "loss"
    return f"{direction} clear" if cell.spread and not cell.noise else direction
