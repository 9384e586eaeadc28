"""CMC curves, from each run's per-query scores."""

import numpy as np
from numpy.typing import NDArray

from reid_bench.contracts.scores import Condition
from reid_bench.report.row_style import row_style
from reid_bench.report.style import Drawing, legend, panels
from reid_bench.results.queries import read_query_scores
from reid_bench.results.scored import Row, Table
from reid_bench.tables import captions
from reid_bench.tables.options import short_name

LAST_RANK = 20


def curves(row: Row, condition: Condition) -> dict[str, NDArray[np.float64]]:
    """Returns each protocol's matching rate at ranks 1 to 20, in percent, averaged over the row's runs."""
    totals = {protocol: np.zeros(LAST_RANK) for protocol in row.scores}
    for run in row.runs:
        scores = read_query_scores(run.folder)[row.spec.score_key(condition)]
        for protocol, total in totals.items():
            each = scores[protocol]
            shares = np.bincount(each.rank, each.weights(), LAST_RANK + 1)[1 : LAST_RANK + 1]
            total += 100 * shares.cumsum() / len(row.runs)
    return totals


def draw(table: Table, protocols: list[str]) -> Drawing:
    figure, [axes] = panels(1, len(protocols), 2.4, sharey=True)
    lines = {}
    for row in table.rows:
        rates = curves(row, table.condition)
        for panel, protocol in zip(axes, protocols, strict=True):
            if protocol in rates:
                style = row_style(table.spec, row.label) | {"markevery": [0, 4, 9, 14, 19], "clip_on": False}
                [lines[captions.label(row)]] = panel.plot(range(1, LAST_RANK + 1), rates[protocol], **style)
    for panel, protocol in zip(axes, protocols, strict=True):
        panel.set(title=short_name(protocol), xlabel="Rank", xticks=[1, 5, 10, 15, 20])
        panel.grid()
    low, high = axes[0].get_ylim()
    axes[0].set(ylabel="Matching rate (%)", ylim=(max(low, 0), min(high, 100)))
    legend(figure, list(lines.values()), list(lines))
    return Drawing(figure, "The share of queries with a true match at each rank or before, over all runs.")
