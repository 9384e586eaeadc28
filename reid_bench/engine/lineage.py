"""Whom a run's weights have seen, through any chain of fine-tuning."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from reid_bench.config.sections import Config
from reid_bench.contracts import DataSpec, Split, UserError
from reid_bench.data.fingerprint import file_digests
from reid_bench.engine.weights import finished_record
from reid_bench.evaluation.features import FeatureFile
from reid_bench.registry import DATASETS
from reid_bench.results.records import Exposure, Record


def exposure(data: DataSpec, split: Split, people: Collection[str]) -> Exposure:
    """Of weights that trained on these of the split's training people."""
    shown = {sample.identity: sample.path for sample in split.train if sample.identity in people}
    contents = file_digests(split.root, shown.values())
    witnesses = {person: contents[shown[person]] for person in sorted(shown)}
    return Exposure(dataset=data.name, root=str(data.root or split.root), people=witnesses)


def people_seen(record: Record, data: DataSpec, split: Split) -> set[str]:
    """The people of this dataset, and not their namesakes in another, whose images shaped the weights."""
    return {person for each in record.exposures if _same_people(each, data, split) for person in each.people}


def _same_people(seen: Exposure, data: DataSpec, split: Split) -> bool:
    """Every copy of a published dataset names its people alike. Others must share a place or an image."""
    if seen.dataset != data.name:
        return False
    if DATASETS.find(data.name, "dataset").published or seen.root == str(data.root or split.root):
        return True
    namesakes = [sample for sample in split.train + split.test if sample.identity in seen.people]
    contents = file_digests(split.root, [sample.path for sample in namesakes])
    return any(contents[sample.path] == seen.people[sample.identity] for sample in namesakes)


def trained_before(config: Config, data: DataSpec, split: Split) -> list[str]:
    """This dataset's people whom the starting weights have seen. None of them may be tested."""
    if not (start := config.train.start_from):
        return []
    seen = people_seen(finished_record(start), data, split)
    if leaked := sorted(seen & {sample.identity for sample in split.test}):
        raise UserError(
            f"train.start_from: {start} was trained on {len(leaked)} of these test people, such as "
            f"'{leaked[0]}'. Use the trial and split that it was trained for."
        )
    return sorted(seen)


@dataclass(frozen=True)
class Lineage:
    """The fields of a record that say whom its weights have seen."""

    trained_on: list[str]
    exposures: list[Exposure]
    origin: str

    def stamped(self, file: FeatureFile) -> FeatureFile:
        """The features of the run's test images, with what `score` needs for its leak check."""
        return replace(file, trained_on=tuple(self.trained_on))


def record_lineage(config: Config, data: DataSpec, split: Split, people: set[str], folder: Path) -> Lineage:
    """Adds the `people` whom the run in `folder` trained on to those of its starting weights."""
    exposures, origin = list[Exposure](), ""
    if start := config.train.start_from:
        record = finished_record(start)
        exposures, origin = record.exposures, record.origin or "weights from an earlier run"
    if people:
        exposures = [*exposures, exposure(data, split, people)]
    return Lineage(sorted(people.union(trained_before(config, data, split))), exposures, origin)
