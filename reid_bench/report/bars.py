"""A bar for each row's score, with the interval of its change from the baseline."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke

from reid_bench.report.row_style import row_style
from reid_bench.report.style import GREY, Drawing, panels, wrapped
from reid_bench.results.scored import Table
from reid_bench.tables import captions
from reid_bench.tables.formatted import HEADINGS
from reid_bench.tables.options import short_name

METRICS = ("rank1", "mAP")
_OUTLINE = [withStroke(linewidth=2, foreground="white")]  # so that a whisker shows on a dark bar


def draw(table: Table, protocols: list[str]) -> Drawing:
    uneven = len({row.n for row in table.rows if row.scores}) > 1
    labels = [wrapped(captions.label(row) + (f" (n={row.n})" if uneven else ""), 30) for row in table.rows]
    pitch = 0.32 if any("\n" in label for label in labels) else 0.2
    height = len(protocols) * (0.45 + pitch * len(labels))
    figure, axes = panels(len(protocols), len(METRICS), height, sharey=True)
    for line, protocol in zip(axes, protocols, strict=True):
        for panel, metric in zip(line, METRICS, strict=True):
            _bars(panel, table, protocol, metric)
            panel.set(title=f"{short_name(protocol)}: {HEADINGS[metric]} (%)", ylim=(len(labels) - 0.4, -0.6))
            panel.set_yticks(range(len(labels)), labels)
            panel.tick_params(axis="y", length=0)
    caption = ["Mean scores.", f"The dashed line is {table.baseline.label}." if table.baseline else ""]
    note = ""
    if table.baseline and any(row.has_interval for row in table.rows):
        note = f"Whiskers: 95% interval of the change from {table.baseline.label}."
        caption.append(
            "A whisker is the 95% interval of the change from it: one that crosses the line may be noise."
        )
    caption += [text for text in captions.on_changes(table) if text != captions.INTERVAL]
    return Drawing(figure, " ".join(filter(None, caption)), legend_note=note)


def _bars(panel: Axes, table: Table, protocol: str, metric: str) -> None:
    baseline = table.baseline.scores if table.baseline else {}
    base, furthest = baseline[protocol][metric].mean if protocol in baseline else 0.0, 1.0
    for place, row in enumerate(table.rows):
        if protocol not in row.scores:
            panel.text(0, place, " unscored" if row.scores else f" {row.status}", va="center", color=GREY)
            continue
        mean = row.scores[protocol][metric].mean
        margin = row.changes[protocol][metric].margin if protocol in row.changes else None
        panel.barh(place, mean, 0.7, color=row_style(table.spec, row.label)["color"])
        if margin is not None:
            reach = [[min(margin, mean)], [min(margin, 100 - mean)]]
            whisker: dict[str, Any] = {
                "color": "black",
                "linewidth": 0.9,
                "capsize": 2,
                "path_effects": _OUTLINE,
            }
            panel.errorbar(mean, place, xerr=reach, **whisker)
        if row is table.baseline:
            panel.axvline(mean, color=GREY, linestyle="--", linewidth=0.8)
        end = max(min(mean + (margin or 0), 100), base)  # the number stays clear of the dashed line
        panel.annotate(f"{mean:.1f}", (end, place), (4, 0), textcoords="offset points", va="center")
        furthest = max(furthest, end)
    panel.set_xlim(0, 1.18 * furthest)
    panel.set_xticks([tick for tick in panel.get_xticks() if tick <= min(100, 1.18 * furthest)])
