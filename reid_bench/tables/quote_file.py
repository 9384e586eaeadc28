"""Reads the user's own published rows from a CSV file, which has a line for each method and protocol."""

import re
import unicodedata
from collections.abc import Collection
from pathlib import Path

from reid_bench.contracts.errors import UserError, suggestion
from reid_bench.contracts.scores import METRICS
from reid_bench.data.csv_file import CsvFile, read_csv
from reid_bench.progress import log
from reid_bench.results.published import (
    Answer,
    Publication,
    Quote,
    QuotedColumn,
    QuotedRow,
    QuotedTable,
    quotes_of,
)
from reid_bench.tables.protocol_names import KNOWN, column_of, galleries_of

MOST_LINES = 5000
_HEADINGS = {
    **{name: name for name in ("method", "venue", "protocol", "note")},
    **{
        spelling: x
        for x in METRICS
        for spelling in (x.lower(), x.replace("rank", "r"), x.replace("rank", "top"))
    },
    **dict.fromkeys(("reranking", "reranked", "rerank"), "reranking"),
}
_ANSWERS: dict[str, Answer] = {
    **dict.fromkeys(("yes", "y", "true", "1", "\N{CHECK MARK}", "\N{HEAVY CHECK MARK}"), True),
    **dict.fromkeys(("no", "n", "false", "0"), False),
    **dict.fromkeys(("unknown", "?"), "unknown"),
}
_BLANK = re.compile(r"[-\u2010-\u2015\u2212/]*|#?n/?a|nan|null|none", re.IGNORECASE)
_WORDS = {
    **dict.fromkeys(("v", "visible", "rgb"), "vis"),
    **dict.fromkeys(("i", "t", "infrared", "thermal"), "ir"),
    **dict.fromkeys(("mm01", "search", "to", "shot", "single"), ""),
}


def read_quotes(path: Path, measured: Collection[str]) -> list[Quote]:
    """`measured` names the protocols that may be quoted besides those of the published datasets."""
    file = read_csv(path, ["method", "protocol"])
    if len(file.rows) > MOST_LINES:
        raise UserError(f"{path}: over the limit of {MOST_LINES:,} lines. Is it the right file?")
    names, known = _headings(file), _protocols(measured)
    metrics = [metric for metric in METRICS if metric in names]
    columns: dict[str, QuotedColumn] = {}
    rows: dict[tuple[str, Answer], tuple[dict[str, str], dict[str, list[float | None]]]] = {}
    for line, cells in file.rows:
        given = {name: " ".join(cells[heading].split()) for name, heading in names.items()}
        if not given["method"]:
            raise file.fault(line, "no method. Name it in every line, also where cells were merged.")
        column = _column(file, line, given["protocol"], known)
        columns[column.name] = column
        figures = _figures(file, line, {metric: given[metric] for metric in metrics})
        about, scores = rows.setdefault((given["method"], _reranking(file, line, given)), ({}, {}))
        if scores.setdefault(column.name, figures) != figures:
            raise file.fault(line, f"{given['method']} has other figures for {column.name} above. Keep one.")
        about |= {name: given[name] for name in ("venue", "note") if given.get(name) and name not in about}
    quoted = [
        QuotedRow(
            method=method,
            venue=about.get("venue", ""),
            note=about.get("note", ""),
            reranking=reranking,
            scores=[scores.get(name) for name in columns],
        )
        for (method, reranking), (about, scores) in rows.items()
    ]
    table = QuotedTable(name="your figures", columns=list(columns.values()), metrics=metrics, rows=quoted)
    return quotes_of(Publication(name=path.name, citation="", tables=[table]))


def _headings(file: CsvFile) -> dict[str, str]:
    """Maps each name that is read to its column, however that is punctuated."""
    names: dict[str, str] = {}
    for heading in file.columns:
        if (name := _HEADINGS.get(re.sub(r"[\W_]", "", heading))) is None:
            log.warning("%s: the column '%s' is not read.", file.path, heading)
        elif names.setdefault(name, heading) != heading:
            raise UserError(f"{file.path}: both '{names[name]}' and '{heading}' hold {name}. Remove one.")
    if not names.keys() & set(METRICS):
        raise UserError(f"{file.path}: no column of scores. Name them {', '.join(METRICS)}.")
    return names


def _spelling(text: str) -> tuple[str, ...]:
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])2(?=[a-z])", " ", text.lower()))
    return tuple(filter(None, (_WORDS.get(word, word) for word in words)))


def _protocols(measured: Collection[str]) -> dict[tuple[str, ...], QuotedColumn]:
    known = {}
    for column in (*KNOWN, *map(column_of, measured)):
        dataset = column.protocols[0].partition("/")[0]
        for protocol in column.protocols:
            name = ", ".join(filter(None, (f"{column.dataset} {column.heading}", galleries_of(protocol))))
            exact = QuotedColumn(name=name, dataset=dataset, protocol=protocol, beside=[protocol])
            known[_spelling(protocol)] = known[_spelling(name)] = exact
        if galleries_of(column.protocols[0]):
            name = f"{column.dataset} {column.heading}"
            either = QuotedColumn(
                name=name, dataset=dataset, protocol="unknown", beside=list(column.protocols)
            )
            known[_spelling(name)] = known[_spelling(column.heading)] = either
    return known


def _column(file: CsvFile, line: int, text: str, known: dict[tuple[str, ...], QuotedColumn]) -> QuotedColumn:
    if (column := known.get(_spelling(text))) is None:
        names = [
            column.name if column.protocol == "unknown" else column.protocol for column in known.values()
        ]
        raise file.fault(line, f"no protocol '{text}'. {suggestion(text, dict.fromkeys(names))}")
    return column


def _figures(file: CsvFile, line: int, texts: dict[str, str]) -> list[float | None]:
    figures: list[float | None] = []
    for metric, text in texts.items():
        # No percentage has thousands, so a comma is the decimal mark.
        number = re.fullmatch(
            r"'?(\d+(?:[.,]\d*)?(?:[eE][-+]?\d+)?) ?%?", unicodedata.normalize("NFKC", text)
        )
        figures.append(float(number[1].replace(",", ".")) if number else None)
        if not (number or _BLANK.fullmatch(text)) or (figures[-1] or 0) > 100:
            raise file.fault(line, f"{metric} is '{text}'. Write a percentage, such as 70.58, or nothing.")
    if 0 < max(figure or 0 for figure in figures) <= 1 and not any("%" in text for text in texts.values()):
        raise file.fault(
            line, "its scores look like fractions. Write percentages: 70.58, or 0.7% if it is that low."
        )
    return figures


def _reranking(file: CsvFile, line: int, given: dict[str, str]) -> Answer:
    text = given.get("reranking", "")
    if text.lower() not in _ANSWERS and not _BLANK.fullmatch(text):
        raise file.fault(line, f"reranking is '{text}'. Write yes, no or nothing.")
    return _ANSWERS.get(text.lower(), "unknown")
