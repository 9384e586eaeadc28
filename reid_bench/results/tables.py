"""The table model behind every leaderboard format and the report."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Literal, NamedTuple

from reid_bench.contracts.scores import Condition
from reid_bench.results.index import Entry, RunRef
from reid_bench.results.published import Quote
from reid_bench.results.records import Cost, Record

# `partial` has a score, but not from all of its runs. The later ones have none.
Status = Literal["done", "partial", "failed", "damaged", "missing", "unscored", "skipped"]


class Score(NamedTuple):
    """In percent: the mean over trials within a seed, then over seeds."""

    mean: float
    sd: float | None  # over seeds; None with one


class Change(NamedTuple):
    """From the table's baseline, in points. Its 95% interval is `value` ± `margin`."""

    value: float
    margin: float | None


@dataclass(frozen=True)
class Run:
    ref: RunRef
    folder: Path
    record: Record


@dataclass
class Row:
    """One row under one condition."""

    entry: Entry  # holds the sweep, if the row is a point of one
    status: Status
    reason: str = ""  # why it is not `done`, and the remedy
    seeds: list[list[Run]] = field(default_factory=list)  # the runs behind the score: each seed's trials
    scores: dict[str, dict[str, Score]] = field(default_factory=dict)  # protocol, metric
    changes: dict[str, dict[str, Change]] = field(default_factory=dict)  # protocol, metric
    covers: Literal["", "people", "people and seeds"] = ""  # what the changes' intervals resample
    no_interval: str = ""  # why the changes have none
    quote: Quote | None = None  # a published figure for the same row

    @property
    def label(self) -> str:
        return self.entry.row

    @property
    def n(self) -> int:
        return len(self.seeds)

    @property
    def runs(self) -> list[Run]:
        return [run for trials in self.seeds for run in trials]

    @property
    def trials(self) -> tuple[int, ...]:
        """Those that were scored or, without a score, asked for."""
        refs = [run.ref for run in self.seeds[0]] if self.seeds else self.entry.runs
        return tuple(sorted({ref.trial for ref in refs}))

    @cached_property
    def marks(self) -> list[str]:
        return list(dict.fromkeys(mark for run in self.runs for mark in run.record.marks))

    @cached_property
    def cost(self) -> Cost:
        """The mean over the runs that measured it; 0 where none did."""
        means = _means([{name: value for name, value in run.record.cost if value} for run in self.runs])
        counts = {name: round(means.get(name, 0)) for name in ("parameters", "flops")}
        return Cost.model_validate(means | counts)

    @cached_property
    def attribute_accuracy(self) -> dict[str, float]:
        return _means([run.record.attribute_accuracy for run in self.runs])


@dataclass
class Table:
    """Rows that may be ranked together: the same data, trials, scale, budget and condition."""

    entry: Entry  # of one row: its suite, table, dataset, root, split, scale, steps and note hold for all
    condition: Condition
    trials: tuple[int, ...]
    protocols: list[str]
    rows: list[Row]
    baseline: Row | None = None  # None where it has no score to compare with

    def best(self, protocol: str, metric: str) -> float | None:
        """The highest mean, if at least two rows compete."""
        means = [row.scores[protocol][metric].mean for row in self.rows if protocol in row.scores]
        return max(means) if len(means) > 1 else None


def _means(values: list[dict[str, float]]) -> dict[str, float]:
    names = dict.fromkeys(name for each in values for name in each)
    return {name: fmean([each[name] for each in values if name in each]) for name in names}
