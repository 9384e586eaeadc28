"""A small chart on the page for everything that the runs logged, each with all rows on the same axes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reid_bench.report.curves import RowCurves, curve_names, curve_title
from reid_bench.report.row_style import row_style
from reid_bench.results.index import TableSpec

_DASH_ARRAYS = {"-": "none", "--": "6 4", "-.": "7 4 1 4", ":": "1 4"}


@dataclass(frozen=True)
class ChartLine:
    label: str
    colour: str
    dashes: str
    points: str  # of an SVG polyline, in a box of 100 by 100
    last: float


@dataclass(frozen=True)
class Chart:
    title: str
    steps: tuple[int, int]
    low: float
    high: float
    lines: list[ChartLine]


def charts(table: TableSpec, rows: Sequence[RowCurves]) -> list[Chart]:
    return [_chart(table, name, [row for row in rows if name in row.curves]) for name in curve_names(rows)]


def _chart(table: TableSpec, name: str, rows: list[RowCurves]) -> Chart:
    curves = [np.column_stack([row.curves[name].steps, row.curves[name].values]) for row in rows]
    low, high = np.concatenate(curves).min(axis=0), np.concatenate(curves).max(axis=0)
    lines = []
    for row, curve in zip(rows, curves, strict=True):
        scaled = np.divide(100 * (curve - low), high - low, out=np.full(curve.shape, 50.0), where=high > low)
        points = [f"{x:.1f},{100 - y:.1f}" for x, y in scaled.tolist()]
        if len(points) == 1:  # a line needs two ends to show as a dot
            points *= 2
        style = row_style(table, row.label)
        dashes = _DASH_ARRAYS[style["linestyle"]]
        lines.append(ChartLine(row.legend, style["color"], dashes, " ".join(points), curve[-1, 1]))
    return Chart(curve_title(name), (int(low[0]), int(high[0])), low[1], high[1], lines)
