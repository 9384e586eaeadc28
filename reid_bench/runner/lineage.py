"""Whom and what a run's weights have seen, through any chain of fine-tuning.

A record names the people. The digests of their pictures lie beside it, so that records stay small.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from reid_bench.config.sections import Config
from reid_bench.contracts import DataSpec, Split, UserError
from reid_bench.data.exposure import (
    TrainingSet,
    digests_by_person,
    from_witnesses,
    packed,
    people_seen,
    training_set,
    unpacked,
)
from reid_bench.data.splits import open_dataset
from reid_bench.evaluation.features import FeatureFile
from reid_bench.progress import log
from reid_bench.results.records import PICTURES, Exposure, Record
from reid_bench.runner.finished import finished_record
from reid_bench.storage import atomic, digest

_LISTED = "all:"  # starts the checksum of a person's list in that file. Format 1 has one picture's digest


def summary(seen: TrainingSet) -> Exposure:
    """What a record keeps of it."""
    people = {person: _LISTED + digest(pictures) for person, pictures in seen.people.items()}
    return Exposure(dataset=seen.dataset, root=seen.root, people=people)


def write_history(folder: Path, history: Sequence[TrainingSet]) -> None:
    with atomic(folder / PICTURES) as partial:
        partial.write_bytes(packed(history))


def stored_history(folder: Path, record: Record) -> list[TrainingSet]:
    """All that the run's folder knows of its weights' training, oldest first."""
    if not _lists_pictures(record):
        return [from_witnesses(each.dataset, each.root, each.people) for each in record.exposures]
    try:
        history = unpacked((folder / PICTURES).read_bytes())
    except OSError, ValueError:
        history = []
    if [summary(each).people for each in history] != [each.people for each in record.exposures]:
        raise UserError(
            f"{folder / PICTURES} is missing or damaged. It lists the pictures that the model trained on, "
            "so no leak could be found without it. Copy the run's folder again, or repeat its command."
        )
    return history


def full_history(folder: Path, record: Record) -> list[TrainingSet]:
    """As `stored_history`, with the pictures that format 1 did not list, if its dataset is still there."""
    history = stored_history(folder, record)
    return history if _lists_pictures(record) else [_completed(each, folder, record) for each in history]


def _lists_pictures(record: Record) -> bool:
    return any(value.startswith(_LISTED) for each in record.exposures for value in each.people.values())


def _completed(seen: TrainingSet, folder: Path, record: Record) -> TrainingSet:
    """Gives each person all the pictures of whoever has their one known picture in that dataset now."""
    data = DataSpec(seen.dataset, Path(seen.root))
    if record.data and record.data.name == seen.dataset and record.data.root in (None, data.root):
        data = record.data
    try:
        dataset = open_dataset(data)
        split = dataset.split(dataset.trials[0])
        now = digests_by_person(split, split.train + split.test)
    except UserError:
        now = {}
    owners = {picture: pictures for pictures in now.values() for picture in pictures}
    if lost := [person for person, (one,) in seen.people.items() if one not in owners]:
        log.warning(
            f"{folder} knows only one training picture of each person, and those of {len(lost):,} are no "
            f"longer in {seen.root}. A leak of their other pictures may go unseen. Train again to be sure."
        )
    return replace(seen, people={person: owners.get(one, [one]) for person, (one,) in seen.people.items()})


def trained_before(config: Config, data: DataSpec, split: Split) -> list[str]:
    """This dataset's people whom the starting weights have seen. None of them may be tested."""
    if not (start := config.train.start_from):
        return []
    return _untested(start, full_history(start, finished_record(start)), data, split)


def _untested(start: Path, history: Sequence[TrainingSet], data: DataSpec, split: Split) -> list[str]:
    seen = people_seen(history, data, split)
    if leaked := sorted(seen & {sample.identity for sample in split.test}):
        raise UserError(
            f"train.start_from: {start} was trained on {len(leaked)} of these test people, such as "
            f"'{leaked[0]}', or on their pictures under other names. Use the trial and split that it was "
            "trained for, or take those people out of the test set."
        )
    return sorted(seen)


@dataclass(frozen=True)
class Lineage:
    """The fields of a record that say whom its weights have seen."""

    trained_on: list[str]
    exposures: list[Exposure]
    origin: str
    history: bytes = b""  # packed

    def stamped(self, file: FeatureFile) -> FeatureFile:
        """The features of the run's test images, with what `score` needs for its leak check."""
        return replace(file, trained_on=tuple(self.trained_on), history=self.history)


def record_lineage(config: Config, data: DataSpec, split: Split, people: set[str], folder: Path) -> Lineage:
    """Adds the `people` whom the run in `folder` trained on to those of its starting weights."""
    history, before, origin = list[TrainingSet](), list[str](), ""
    if start := config.train.start_from:
        record = finished_record(start)
        history, origin = full_history(start, record), record.origin or "weights from an earlier run"
        # An import starts from its own folder, and is scored on the very split that it was declared for.
        before = record.trained_on if start == folder else _untested(start, history, data, split)
    if people:
        history.append(training_set(data, split, people))
    write_history(folder, history)
    return Lineage(sorted(people.union(before)), list(map(summary, history)), origin, packed(history))
