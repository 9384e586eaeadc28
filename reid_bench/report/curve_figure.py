"""The training curves of a table's rows in one figure: the total loss, and a few others below it."""

from collections.abc import Sequence

from reid_bench.report.curves import REACH, TOTAL, RowCurves, curve_names, curve_title
from reid_bench.report.row_style import row_style
from reid_bench.report.style import Drawing, blank_figure, legend, wrapped
from reid_bench.results.index import TableSpec

SMALL_PANELS = 3


def draw(table: TableSpec, rows: Sequence[RowCurves]) -> Drawing:
    """Every row must have a total loss."""
    names = curve_names(rows)
    scores = [name for name in names if name.startswith("val/") and name.endswith("mAP")][:1]
    terms = [name for name in names if name.startswith("loss/")]
    others = [*scores, *(terms if len(terms) > 1 else [])][:SMALL_PANELS]
    figure = blank_figure(3.5 if others else 2.2)
    grid = figure.add_gridspec(2, len(others), height_ratios=(3, 2)) if others else figure.add_gridspec()
    axes = [figure.add_subplot(grid[0, :]), *(figure.add_subplot(grid[1, at]) for at in range(len(others)))]
    for panel, name in zip(axes, [TOTAL, *others], strict=True):
        for row in rows:
            if curve := row.curves.get(name):
                last = [len(curve.steps) - 1]
                panel.plot(curve.steps, curve.values, markevery=last, **row_style(table, row.label))
        panel.set(title=wrapped(curve_title(name), 28, 1), xlabel="Step")
        panel.locator_params(nbins=6 if name == TOTAL else 3)
        panel.locator_params("x", integer=True, min_n_ticks=1)
        panel.grid()
    legend(figure, axes[0].lines, [f"{row.legend}: {row.curves[TOTAL].values[-1]:.4g}" for row in rows])
    note = f"Each loss is averaged over {100 * REACH:g}% of the steps on either side."
    caption = (
        f"Means over each row's runs. {note} The total is the weighted sum that was minimised, and the "
        "legend gives its last smoothed value."
    )
    if len({row.terms for row in rows}) > 1:
        caption += " These rows have different loss terms, so a lower total does not mean a better model."
    return Drawing(figure, caption, legend_note=note)
