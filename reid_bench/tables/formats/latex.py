"""LaTeX tables that need only booktabs. Each carries its own notes, since tables are pasted one at a time."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from reid_bench.tables.formats.latex_pages import (
    WRAP,
    label_width,
    notes,
    other_height,
    pieces,
    surely_fits,
)
from reid_bench.tables.formats.latex_text import breakable, escape, width
from reid_bench.tables.formatted import (
    NO_FIGURE,
    TICK,
    Cell,
    FormattedTable,
    Line,
    footnotes,
    for_publishing,
    note_marks,
)

_SMALLER = (
    r"\smaller{7}{8}{3}{}\smaller{6}{7}{2}{}\smaller{6}{7}{2}{\narrow}\smaller{5}{6}{2}{}\smaller{5}{6}{1}{}"
)
# Computer Modern's own small sizes are a third wider than its usual one scaled down.
_NARROW = (
    r"\def\narrow{\DeclareFontFamily{OT1}{cmrs}{}\DeclareFontShape{OT1}{cmrs}{m}{n}{<->cmr10}{}%",
    r"  \DeclareFontShape{OT1}{cmrs}{b}{n}{<->cmb10}{}\DeclareFontShape{OT1}{cmrs}{m}{it}{<->cmti10}{}%",
    r"  \usefont{OT1}{cmrs}{m}{n}}",
)


def render(tables: list[FormattedTable]) -> str:
    floats, used = [], Counter[str]()
    for table in map(for_publishing, tables):
        key = "-".join(re.findall("[a-z0-9]+", table.key.lower()))
        used[key] += 1
        label = rf"\label{{tab:{key}{f'-{used[key]}' if used[key] > 1 else ''}}}" if key else ""
        floats += [_float(piece, label, continued=n > 0) for n, piece in enumerate(pieces(table))]
    return "\n\n".join([r"% Needs \usepackage{booktabs}.", *floats])


def _float(table: FormattedTable, label: str, *, continued: bool) -> str:
    caption = breakable(table.caption or table.title, 40)
    below = (rf"\textsuperscript{{{n}}}" * bool(n) + breakable(text, 40) for n, text in notes(table))
    tabular = list(_tabular(table))
    lines = [
        r"\begin{table*}[tp]",
        r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
        rf"\addtocounter{{table}}{{-1}}\caption{{{caption} (continued).}}\smallskip"
        if continued
        else rf"\caption{{{caption}.}}{label}\smallskip",
        *(tabular if surely_fits(table) else _fitted(tabular, other_height(table))),
        r"\par\smallskip\parbox{\linewidth}{\fontsize{7}{8}\selectfont\raggedright",
        " ".join(below) + r"\par}",
        r"\end{table*}",
    ]
    return "\n".join(filter(None, lines))


def _fitted(tabular: list[str], other_points: int) -> list[str]:
    return [
        r"{\def\body{%",
        *tabular[:-1],
        tabular[-1] + "}",
        "% Sets it in smaller type until it fits the page.",
        *_NARROW,
        r"\def\smaller#1#2#3#4{\ifnum0\ifdim\wd0>\linewidth 1\fi"
        rf"\ifdim\dimexpr\ht0+\dp0+{other_points}pt>\textheight 1\fi>0",
        r"  #4\fontsize{#1}{#2}\selectfont\setlength{\tabcolsep}{#3pt}\sbox0{\body}\fi}",
        rf"\sbox0{{\body}}{_SMALLER}\usebox0}}",
    ]


def _tabular(table: FormattedTable) -> Iterator[str]:
    numbers, count = footnotes([table]), 1 + len(table.headings())
    kinds = "l" + "".join(
        _alignment(table, place, index)
        for place, x in enumerate(table.groups)
        for index in range(len(x.columns))
    )

    yield rf"\begin{{tabular}}{{@{{}}{kinds}@{{}}}}"
    yield r"\toprule"
    shared = groupby(table.groups, key=lambda group: group.over)
    yield from _spans([(over, sum(len(x.columns) for x in groups)) for over, groups in shared])
    yield from _spans([(group.heading, len(group.columns)) for group in table.groups])
    names = [table.label_heading, *(name for group in table.groups for name in group.columns)]
    yield _row([_wrapped(name, width(name)) for name in names])
    for place, (line, section) in enumerate(zip(table.lines, table.new_sections(), strict=True)):
        if section or not place:
            yield r"\midrule"
        if section:
            yield _row([rf"\multicolumn{{{count}}}{{@{{}}l}}{{\textit{{{escape(section)}}}}}"])
        cells = [(cell, x.words) for x, cells in zip(table.groups, line.cells, strict=True) for cell in cells]
        texts = [_wrapped(x.text, width(x.text)) if words else _cell(x, table.stacked) for x, words in cells]
        marks = note_marks(line, numbers)
        label = _wrapped(line.label, label_width(line), rf"\textsuperscript{{{marks}}}" if marks else "")
        yield _line(line, [label, *texts])
        if table.stacked and any(cell.spread for cell, _ in cells):
            yield _row(["", *(rf"$\pm${cell.spread}" if cell.spread else "" for cell, _ in cells)])
    yield r"\bottomrule"
    yield r"\end{tabular}"


def _wrapped(text: str, em: float, marks: str = "") -> str:
    if em <= WRAP:
        return escape(text) + marks
    return rf"\parbox[t]{{{WRAP}em}}{{\raggedright {breakable(text, 24)}\allowbreak{marks}\strut}}"


def _alignment(table: FormattedTable, place: int, index: int) -> str:
    cells = [line.cells[place][index] for line in table.lines]
    if not table.groups[place].words:
        return r"r@{\quad}" if any(cell.noise for cell in cells) else "r"  # room for the tilde
    return "c" if all(cell.text in ("", TICK) for cell in cells) else "l"


def _spans(spans: list[tuple[str, int]]) -> Iterator[str]:
    if any(heading for heading, _ in spans):
        texts, rules, start = [""], "", 2
        for heading, count in spans:
            long = rf"\parbox[b]{{{2 * WRAP}em}}{{\centering {breakable(heading, 30)}}}"
            shown = long if width(heading) > 2 * WRAP else escape(heading)
            texts.append(rf"\multicolumn{{{count}}}{{c}}{{{shown}}}")
            rules += rf"\cmidrule(lr){{{start}-{start + count - 1}}}" if heading else ""
            start += count
        yield from (_row(texts), rules)


def _line(line: Line, texts: list[str]) -> str:
    if line.aside:
        return r"\quad" + _row([rf"\textit{{{text}}}" if text else "" for text in texts])
    return _row(texts)


def _cell(cell: Cell, stacked: bool) -> str:
    text = "--" if cell.text == NO_FIGURE else re.sub(r"^[-+](?=\d)", r"$\g<0>$", cell.text)
    text = rf"\textbf{{{text}}}" if cell.best else rf"\underline{{{text}}}" if cell.second else text
    if cell.spread and not stacked:
        text += rf"\,$\pm$\,{cell.spread}"
    text += r"\rlap{$^\dagger$}" if cell.partial else ""
    return text + r"\rlap{$^\sim$}" if cell.noise else text


def _row(texts: list[str]) -> str:
    guard = "{}" if texts[0].startswith("(") else ""  # booktabs' rules would read it as their trimming
    return guard + " & ".join(texts) + r" \\"
