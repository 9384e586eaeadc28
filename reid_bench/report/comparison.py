"""The runs that a table's figures compare: of its baseline, its best row and its last row."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reid_bench.contracts import Features, Indices, Split, UserError
from reid_bench.engine.hardware import Hardware
from reid_bench.report.figure_writer import catch_problem
from reid_bench.report.models import untrained_features
from reid_bench.report.run_data import SplitCache, choose_people, stored_features
from reid_bench.results.scored import FinishedRun, Row, Table
from reid_bench.tables import captions

PEOPLE, IMAGES = 24, 6  # test people shown, and each one's images per modality


def rows_with_features(table: Table) -> list[Row]:
    """Returns the rows whose stored features are the ones that this table scores."""
    unmirrored = table.condition.removeprefix("mirrored-").replace("mirrored", "plain")
    return [row for row in table.rows if row.scores and row.spec.conditions[:1] == [unmirrored]]


@dataclass(frozen=True)
class Subset:
    """Some test people's images, and their unit features from each model that is compared."""

    person: Indices  # from 0
    modality: Indices
    features: list[tuple[str, Features]]  # under each panel's title
    left_out: list[str]

    @property
    def title_width(self) -> int:
        """The letters that fit above one panel."""
        return 84 // max(3, len(self.features))


@dataclass
class Comparison:
    table: Table
    splits: SplitCache
    hardware: Hardware

    @cached_property
    def candidates(self) -> list[Row]:
        """The rows that can be shown, without those that repeat another's runs."""
        if not (rows := rows_with_features(self.table)):
            raise UserError(f"no row of {captions.name(self.table)} has stored features for these scores.")
        return [row for row in rows if not row.same_as] or rows

    @cached_property
    def best(self) -> Row:
        """The row with the highest mAP under the first protocol."""
        first = next(name for name in self.table.protocols if any(name in r.scores for r in self.candidates))
        scored = [row for row in self.candidates if first in row.scores]
        return max(scored, key=lambda row: row.scores[first]["mAP"].mean)

    @cached_property
    def runs(self) -> dict[str, FinishedRun]:
        """The first run of each compared row, by its label. Without a baseline, the first row is one."""
        rows = self.candidates
        shown = (self.table.baseline or rows[0], self.best, rows[-1])
        return {row.label: row.runs[0] for row in rows if row in shown}

    @property
    def last(self) -> tuple[str, FinishedRun]:
        """The last row's label and run. In an ablation, that is the full method."""
        return list(self.runs.items())[-1]

    @property
    def split(self) -> Split:
        return self.splits.of(self.last[1].record)

    @property
    def runs_caption(self) -> str:
        trial = f", trial {self.last[1].trial}" if self.table.spec.data.trials > 1 else ""
        runs = [
            f"{label}{self._role(label)}, {f'seed {run.seed}' if run.record.steps else 'not trained here'}"
            for label, run in self.runs.items()
        ]
        return f"Runs: {'; '.join(run + trial for run in runs)}."

    def _role(self, label: str) -> str:
        roles = {"baseline": self.table.spec.baseline, "highest mAP": self.best.label}
        own = [role for role, holder in roles.items() if holder == label]
        return f" ({', '.join(own)})" if own and len(self.runs) > 1 and self.table.ranks else ""

    def features(self, run: FinishedRun) -> Features:
        """Returns the run's stored test features: the mirrored ones only in a mirrored table."""
        return stored_features(run, self.split, mirrored=not self.table.ranks)

    def for_each_run[T](self, make: Callable[[FinishedRun], T], left_out: list[str]) -> dict[str, T]:
        """Returns `make(run)` by row label. Failures go to `left_out`; raises if every run fails."""
        made = {}
        if self.table.spec.baseline and self.table.ranks and not self.table.baseline:
            left_out.append(f"{self.table.spec.baseline} is left out: it has no score in this table.")
        for label, run in self.runs.items():
            with catch_problem(left_out, label):
                made[label] = make(run)
        if not made:
            raise UserError(" ".join(left_out))
        return made

    @cached_property
    def subset(self) -> Subset:
        split = self.split
        people = [np.concatenate(sides) for sides in choose_people(split.test, PEOPLE, IMAGES)]
        positions = np.concatenate(people)
        left_out: list[str] = []
        features = list(self.for_each_run(lambda run: self.features(run)[positions], left_out).items())
        label, run = self.last
        if run.record.steps:  # imported weights have no earlier state
            with catch_problem(left_out, "The untrained model"):
                mirrored = not self.table.ranks
                untrained = untrained_features(run, split, positions, self.hardware, mirrored=mirrored)
                start = "before fine-tuning" if run.record.config["train"].get("start_from") else "untrained"
                features.insert(0, (f"{label}, {start}", untrained))
        return Subset(
            np.repeat(np.arange(len(people)), [len(images) for images in people]),
            np.array([split.test[position].modality for position in positions]),
            [(title, x / np.linalg.norm(x, axis=1, keepdims=True)) for title, x in features],
            left_out,
        )
