"""Scores against the value of a swept option."""

import math
from collections import defaultdict
from typing import Any

from reid_bench.report.bars import METRICS
from reid_bench.report.row_style import line_pattern, row_style
from reid_bench.report.style import GREY, Drawing, legend, panels, wrapped
from reid_bench.results.scored import Row, Score, Table
from reid_bench.tables import captions
from reid_bench.tables.formatted import HEADINGS
from reid_bench.tables.options import short_name

_NO_SCORE = Score(math.nan, None)


def swept_keys(table: Table) -> list[str]:
    return list(dict.fromkeys(row.spec.sweep.key for row in table.rows if row.spec.sweep and row.scores))


def draw(table: Table, protocols: list[str], key: str) -> Drawing:
    """Plots scores against `key`. Its values are spaced evenly, as they may be powers of two or words."""
    series: dict[str, dict[Any, Row]] = defaultdict(dict)
    for row in table.rows:
        if (sweep := row.spec.sweep) and sweep.key == key:
            series[sweep.row][sweep.value] = row
    values = list(dict.fromkeys(value for points in series.values() for value in points))
    if not any(isinstance(value, str) for value in values):
        values.sort()
    fixed = [row for row in table.rows if row.scores and not row.spec.sweep]
    ticks = [wrapped(str(value), 20, 1) for value in values]
    slant = {"rotation": 45, "ha": "right"} if len(ticks) * (max(map(len, ticks)) + 1) > 42 else {}

    height = 1.6 * len(protocols) + (0.5 if slant else 0)
    figure, axes = panels(len(protocols), len(METRICS), height, sharex=True)
    for line, protocol in zip(axes, protocols, strict=True):
        for panel, metric in zip(line, METRICS, strict=True):
            handles = []
            for number, points in enumerate(series.values()):
                places = [place for place, value in enumerate(values) if value in points]
                scores = [_score(points[values[place]], protocol, metric) for place in places]
                spreads = [math.nan if score.sd is None else score.sd for score in scores]
                means = [score.mean for score in scores]
                pattern = line_pattern(number)
                handles.append(panel.errorbar(places, means, spreads, capsize=2, color=GREY, **pattern)[0])
                colours = [row_style(table.spec, points[values[place]].label)["color"] for place in places]
                panel.scatter(places, means, 26, colours, marker=pattern["marker"], zorder=3)
            for row in fixed:
                level = [_score(row, protocol, metric).mean] * 2
                style = row_style(table.spec, row.label) | {"marker": ""}
                handles += panel.plot([-0.3, len(values) - 0.7], level, **style)
            panel.set(title=f"{short_name(protocol)}: {HEADINGS[metric]} (%)", xlim=(-0.3, len(values) - 0.7))
            panel.set_xticks(range(len(values)), ticks, **slant)
            panel.grid()
    for panel in axes[-1]:
        panel.set_xlabel(wrapped(key, 45))
    legend(figure, handles, [*series, *map(captions.label, fixed)])
    caption, whiskers = ["Mean scores at each value, in the colour of its row."], ""
    if any(row.n > 1 for row in table.rows):
        whiskers = "A whisker is one standard deviation over seeds."
        caption.append(whiskers)
    if fixed:
        caption.append("A level line is a row that is not swept.")
    return Drawing(figure, " ".join(caption), legend_note=whiskers)


def _score(row: Row, protocol: str, metric: str) -> Score:
    return row.scores[protocol][metric] if protocol in row.scores else _NO_SCORE
