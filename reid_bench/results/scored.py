"""The table model behind every leaderboard format and the report."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any, Literal, NamedTuple

from reid_bench.contracts.scores import Condition, is_mirrored, is_retested
from reid_bench.results.index import RerankerSpec, RetestSpec, RowSpec, Slot, TableData, TableSpec
from reid_bench.results.published import Quote
from reid_bench.results.records import Cost, Record, Size
from reid_bench.results.sizes import mean_size, stored_sizes
from reid_bench.results.stored_runs import StoredRun

# `partial` has a score, but not from all of its runs. The later ones have none.
Status = Literal["done", "partial", "running", "failed", "damaged", "missing", "unscored", "skipped"]


class Score(NamedTuple):
    """In percent: the mean over trials within a seed, then over seeds."""

    mean: float
    sd: float | None  # over seeds; None with one


class Change(NamedTuple):
    """From the table's baseline, in points. Its 95% interval is `value` ± `margin`."""

    value: float
    margin: float | None


@dataclass(frozen=True)
class FinishedRun:
    """A finished run. In a retested table, `folder` and the record's scores and sizes are the retest's."""

    folder: Path
    seed: int
    trial: int
    record: Record


@dataclass(eq=False)
class Row:
    """One row under one condition."""

    spec: RowSpec
    condition: Condition
    status: Status
    reason: str = ""  # why it is not `done`, and the remedy
    slots: list[Slot] = field(default_factory=list)  # the seeds and trials that it has or was asked for
    stored: list[StoredRun] = field(default_factory=list)  # their folders, finished or not
    seeds: list[list[FinishedRun]] = field(
        default_factory=list
    )  # the runs behind the score: each seed's trials
    scores: dict[str, dict[str, Score]] = field(default_factory=dict)  # protocol, metric
    changes: dict[str, dict[str, Change]] = field(default_factory=dict)  # protocol, metric
    same_as: str = ""  # another row that has the very same runs
    notes: list[str] = field(default_factory=list)
    quote: Quote | None = None  # a published figure for the same row

    @property
    def label(self) -> str:
        return self.spec.label

    @cached_property
    def score_key(self) -> str:
        """The key of its scores in a run's record and per-query file."""
        return self.spec.score_key(self.condition)

    @property
    def reranker(self) -> RerankerSpec | None:
        return self.spec.reranked_conditions().get(self.condition)

    @cached_property
    def config(self) -> dict[str, Any]:
        """Empty if the row has no run. Re-rankers are the row's own, since rows may share their runs."""
        config = next((run.config for run in self.stored if run.config), {})
        rerankers = {name: {"type": x.type, **x.options} for name, x in self.spec.rerankers.items()}
        return config | {"rerankers": rerankers} if config and rerankers else config

    @property
    def n(self) -> int:
        """The number of independent trainings behind the score."""
        return len(self.seeds)

    @property
    def runs(self) -> list[FinishedRun]:
        return [run for trials in self.seeds for run in trials]

    @property
    def trials(self) -> tuple[int, ...]:
        """The trials that were scored or, without a score, those that were asked for."""
        trials = [run.trial for run in self.seeds[0]] if self.seeds else [trial for _, trial in self.slots]
        return tuple(sorted(set(trials)))

    @property
    def has_interval(self) -> bool:
        return any(change.margin is not None for each in self.changes.values() for change in each.values())

    @cached_property
    def marks(self) -> list[str]:
        marks = list(dict.fromkeys(mark for run in self.runs for mark in run.record.marks))
        # Each process normalises its own share of a batch, so their number changes the training.
        counts = sorted(
            {run.record.provenance.get("processes", 1) for run in self.runs if run.record.steps} - {1}
        )
        marks += [f"batches split over {' or '.join(map(str, counts))} processes"] if counts else []
        return ["flip averaging", *marks] if is_mirrored(self.condition) and self.runs else marks

    @cached_property
    def cost(self) -> Cost:
        """The mean over the runs that measured it; 0 where none did."""
        means = _means([{name: value for name, value in run.record.cost if value} for run in self.runs])
        return Cost(
            parameters=round(means.get("parameters", 0)),
            flops=round(means.get("flops", 0)) * (2 if is_mirrored(self.condition) else 1),
            train_seconds=means.get("train_seconds", 0),
        )

    @cached_property
    def attribute_accuracy(self) -> dict[str, float]:
        return _means([run.record.attribute_accuracy for run in self.runs])


@dataclass
class Table:
    """Rows that may be ranked together: the same data, trials, scale, budget and condition."""

    spec: TableSpec
    variant: str  # what tells it from a table with the same title
    condition: Condition
    steps: int | None  # None where rows follow their published recipes
    trials: tuple[int, ...]
    protocols: list[str]
    rows: list[Row]  # those that are shown
    scored: list[Row]  # all that have a score, shown or not
    baseline: Row | None = None  # None where there is no score to compare with
    retest: RetestSpec | None = None

    @property
    def data(self) -> TableData:
        """The data that was scored. `spec.data` is what the runs trained on."""
        return self.retest.data if self.retest and self.retest.data else self.spec.data

    @property
    def ranks(self) -> bool:
        """Whether a best row and changes are shown. Not with flip averaging, which only some rows use."""
        return not is_mirrored(self.condition)

    @property
    def retested(self) -> bool:
        """Whether its scores are on another dataset than `spec` names, or on corrupted pictures."""
        return is_retested(self.condition)

    def best(self, protocol: str, metric: str) -> float | None:
        """The highest mean, if at least two rows compete."""
        others = [row for row in self.scored if protocol in row.scores and not row.same_as and self.ranks]
        return max(row.scores[protocol][metric].mean for row in others) if len(others) > 1 else None

    @cached_property
    def sizes(self) -> dict[str, Size]:
        """The number of people, queries and gallery images of each protocol that has a score."""
        if not self.scored:
            return {}
        row = max(self.scored, key=lambda row: bool(row.runs[0].record.sizes))
        trials = [stored_sizes(run.folder, run.record) for run in row.seeds[0]]
        return {name: mean_size([each[name] for each in trials if name in each]) for name in trials[0]}


def _means(values: list[dict[str, float]]) -> dict[str, float]:
    names = dict.fromkeys(name for each in values for name in each)
    return {name: fmean([each[name] for each in values if name in each]) for name in names}
