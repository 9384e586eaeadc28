"""The two runs that a table's figures compare: of its baseline and of its last trained row."""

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

PEOPLE, IMAGES = 24, 8  # test people shown, and each one's images per modality


def trained_rows(table: Table) -> list[Row]:
    """Returns the rows that trained, and whose stored features are the ones that this table scores."""
    rows = [row for row in table.rows if row.scores and row.runs[0].record.steps]
    unmirrored = table.condition.removeprefix("mirrored-").replace("mirrored", "plain")
    return [row for row in rows if row.spec.conditions[:1] == [unmirrored]]


@dataclass(frozen=True)
class Subset:
    """Some test people's images, and their unit features from each model that is compared."""

    person: Indices  # from 0
    modality: Indices
    features: list[tuple[str, Features]]  # under each panel's title
    left_out: list[str]


@dataclass
class Comparison:
    table: Table
    splits: SplitCache
    hardware: Hardware

    @cached_property
    def runs(self) -> dict[str, FinishedRun]:
        """The first run of each row, by its label. The full method is last."""
        if not (trained := trained_rows(self.table)):
            raise UserError(
                f"no row of {captions.name(self.table)} has finished training. Rows of no steps do not count."
            )
        rows = [row for row in (self.table.baseline, trained[-1]) if row]
        return {row.label: row.runs[0] for row in rows}

    @property
    def full_method(self) -> tuple[str, FinishedRun]:
        return list(self.runs.items())[-1]

    @property
    def split(self) -> Split:
        return self.splits.of(self.full_method[1].record)

    @property
    def runs_caption(self) -> str:
        trial = f", trial {self.full_method[1].trial}" if self.table.spec.data.trials > 1 else ""
        return f"Runs: {'; '.join(f'{label}, seed {run.seed}{trial}' for label, run in self.runs.items())}."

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
        label, run = self.full_method
        with catch_problem(left_out, "The untrained model"):
            untrained = untrained_features(
                run, split, positions, self.hardware, mirrored=not self.table.ranks
            )
            start = "before fine-tuning" if run.record.config["train"].get("start_from") else "untrained"
            features.insert(0, (f"{label}, {start}", untrained))
        return Subset(
            np.repeat(np.arange(len(people)), [len(images) for images in people]),
            np.array([split.test[position].modality for position in positions]),
            [(title, x / np.linalg.norm(x, axis=1, keepdims=True)) for title, x in features],
            left_out,
        )
