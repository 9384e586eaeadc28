"""Each row's change from its table's baseline."""

import math
from collections.abc import Callable
from pathlib import Path

from reid_bench.contracts.errors import UserError
from reid_bench.contracts.scores import METRICS, Condition
from reid_bench.results.intervals import Jackknife, jackknife, margin
from reid_bench.results.queries import QUERIES, PersonSums
from reid_bench.results.tables import Change, Row, Table

Reader = Callable[[Path], PersonSums]


def add_changes(table: Table, read: Reader) -> None:
    if (baseline := table.baseline) is None:
        return
    baselines: dict[tuple[str, ...], Jackknife] = {}
    for row in table.rows:
        protocols = tuple(protocol for protocol in baseline.scores if protocol in row.scores)
        if row is baseline or not protocols:
            continue
        margins = [[math.nan] * len(METRICS)] * len(protocols)
        try:
            if protocols not in baselines:
                baselines[protocols] = _jackknife(baseline, table.condition, protocols, read)
            own = _jackknife(row, table.condition, protocols, read)
            if own.people != baselines[protocols].people:
                raise UserError("its test people are not the baseline's. Run the suite again.")
            margins = margin(own, baselines[protocols]).tolist()
            row.covers = "people and seeds" if row.n > 1 and baseline.n > 1 else "people"
        except UserError as error:
            row.no_interval = str(error)
        for protocol, halves in zip(protocols, margins, strict=True):
            ours, theirs = row.scores[protocol], baseline.scores[protocol]
            row.changes[protocol] = {
                metric: Change(ours[metric].mean - theirs[metric].mean, half if math.isfinite(half) else None)
                for metric, half in zip(METRICS, halves, strict=True)
            }


def _jackknife(row: Row, condition: Condition, protocols: tuple[str, ...], read: Reader) -> Jackknife:
    sums = {}
    for run in row.runs:
        kept = read(run.folder)
        if any((condition, protocol) not in kept.keys for protocol in protocols):
            raise UserError(
                f"{run.folder / QUERIES} lacks a score. Delete its folder and run the suite again."
            )
        sums[run.ref.folder] = kept.people, kept.sums[[kept.keys[condition, name] for name in protocols]]
    return jackknife([[sums[run.ref.folder] for run in trials] for trials in row.seeds])
