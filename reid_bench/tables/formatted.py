"""A table laid out as text, which each format then only has to escape and draw."""

import re
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple

HEADINGS = {
    "rank1": "Rank-1", "rank5": "Rank-5", "rank10": "Rank-10", "rank20": "Rank-20",
    "mAP": "mAP", "mINP": "mINP",
}  # fmt: skip
# Each format puts its own mark in front.
BEST = "marks the highest value in a column of measured rows. It is no test of significance."
TICK, DAGGER, NO_FIGURE = "\N{CHECK MARK}", "\N{DAGGER}", "-"
_FOLDERS = re.compile(
    r"(?<![\w.:/])(?:[A-Za-z]:\\|/)(?:(?:[^\s/\\]+|[\w-]+(?: [\w-]+){1,2})[/\\])+(?=[^\s/\\])"
)
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class Cell(NamedTuple):
    text: str = ""
    spread: str = ""  # follows a ±
    best: bool = False
    noise: bool = False  # a change whose interval includes zero
    second: bool = False  # second best
    partial: bool = False  # not from the full recipe on the full protocol
    unticked: bool = False  # its row lacks this column's module, so it is empty for a reason


class Group(NamedTuple):
    """Columns under one heading, such as a protocol."""

    heading: str
    columns: list[str]
    over: str = ""  # a heading that it shares with its neighbours, such as their dataset
    words: bool = False  # its cells hold any text, and not numbers


class Line(NamedTuple):
    label: str
    cells: list[list[Cell]]  # group, column
    notes: tuple[str, ...] = ()  # its footnotes
    aside: bool = False  # belongs to the line above, as a quoted figure does
    section: str = ""  # a heading, which is drawn where it changes


@dataclass
class FormattedTable:
    title: str
    context: str  # the data and the scale, which neighbouring tables often share
    groups: list[Group]
    lines: list[Line]
    legend: list[str] = field(default_factory=list)  # how to read it; said once for all tables
    hints: list[str] = field(default_factory=list)  # options to try, which do not belong in a paper
    sizes: str = ""  # how many people, queries and gallery images it scores
    caption: str = ""  # the title for a paper, if that differs
    key: str = ""  # words to refer to it by, as in LaTeX's \label
    label_heading: str = ""
    best: str = BEST  # what the mark of the best value means
    stacked: bool = False  # a page has no room for each spread beside its mean

    @property
    def cells(self) -> list[Cell]:
        return [cell for line in self.lines for cells in line.cells for cell in cells]

    @property
    def has_best(self) -> bool:
        return any(cell.best for cell in self.cells)

    def headings(self) -> list[str]:
        """Returns each column's whole name, for a format with one line of headings."""
        return [" ".join(filter(None, (x.over, x.heading, name))) for x in self.groups for name in x.columns]

    def new_sections(self) -> list[str]:
        """Returns the heading to draw above each line, which is empty for most."""
        sections = ["", *(line.section for line in self.lines)]
        return [now if now != before else "" for before, now in pairwise(sections)]


def footnotes(tables: list[FormattedTable]) -> dict[str, int]:
    """The number of each distinct footnote."""
    notes = dict.fromkeys(note for table in tables for line in table.lines for note in line.notes)
    return {note: number for number, note in enumerate(notes, 1)}


def note_marks(line: Line, numbers: dict[str, int]) -> str:
    return ",".join(map(str, sorted(numbers[note] for note in line.notes)))


def labelled(line: Line, numbers: dict[str, int]) -> str:
    return f"{line.label} [{note_marks(line, numbers)}]" if line.notes else line.label


def numbered_notes(tables: list[FormattedTable]) -> list[str]:
    return [f"[{number}] {note}" for note, number in footnotes(tables).items()]


def legend_of(
    tables: list[FormattedTable], best_mark: str, second_mark: str = "Underlining", *, hints: bool = False
) -> list[str]:
    """How to read the tables, with each line once."""
    best = list(dict.fromkeys(f"{best_mark} {table.best}" for table in tables if table.has_best))
    if any(cell.second for table in tables for cell in table.cells):
        best.append(f"{second_mark} marks the second highest.")
    legend = [text for table in tables for text in table.legend]
    tips = [text for table in tables for text in table.hints if hints]
    return [*best, *dict.fromkeys(legend + tips)]


def sentence(text: str) -> str:
    return text if text.rstrip().endswith((".", "!", "?")) else f"{text}."


def for_publishing(table: FormattedTable) -> FormattedTable:
    """Cuts each absolute path in the rows' notes to its last name, since the others tell of the user."""
    lines = [x._replace(notes=tuple(_FOLDERS.sub(".../", note) for note in x.notes)) for x in table.lines]
    return replace(table, lines=lines)


def printable(text: str) -> str:
    """Returns one line, with escapes for characters that would control a terminal or reorder text."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], " ".join(text.split()))
