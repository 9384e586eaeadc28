"""What a command asks of its runs after training: scores on another dataset, or on corrupted pictures."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from reid_bench.config.sections import Config
from reid_bench.contracts import DataSpec, Split, UserError
from reid_bench.data.corruptions import VERSION
from reid_bench.data.exposure import TrainingSet, people_seen
from reid_bench.data.fingerprint import fingerprint
from reid_bench.data.people import first_few
from reid_bench.data.requirements import lacking_attributes
from reid_bench.data.splits import inspect_split, open_dataset
from reid_bench.results.index import RetestSpec
from reid_bench.results.retests import is_retested_with


@dataclass(frozen=True)
class Retest:
    spec: RetestSpec
    data: DataSpec | None = None  # None for the corruptions, which act on the run's own test images

    def splits(self) -> list[Split]:
        """Loads each trial of the other dataset again. Its warnings were given when it was planned."""
        assert self.data and self.spec.data
        dataset, planned = open_dataset(self.data), self.spec.data.by_trial
        splits = [inspect_split(self.data, dataset, trial, note_copies=False).split for trial in planned]
        if list(map(fingerprint, splits)) != list(planned.values()):
            raise UserError("the data changed while the run was queued. Run the command again.")
        return splits


CORRUPTED = Retest(RetestSpec(version=VERSION))


def lacking_retests(folder: Path, retests: Sequence[Retest]) -> list[Retest]:
    return [retest for retest in retests if not is_retested_with(folder, retest.spec.version)]


def refuse_leak(history: Sequence[TrainingSet], data: DataSpec, splits: Sequence[Split]) -> None:
    """Raises if weights with this history have seen a test person of any trial, under any name."""
    for split in splits:
        if leaked := people_seen(history, data, split) & {sample.identity for sample in split.test}:
            raise UserError(
                f"the model trains on {len(leaked)} of its test people ({first_few(leaked, 3)}), or on their "
                "pictures under other names, so a score would mean nothing. Take them out of its test set, "
                "or choose another dataset."
            )


def lacking_inputs(config: Config, attribute_names: Sequence[str], splits: Sequence[Split]) -> str:
    """Says why a model cannot be scored on these splits, with the remedy. Empty if it can."""
    needs, samples = config.needs(), [sample for split in splits for sample in split.test]
    if "masks" in needs and (bare := {sample.path for sample in samples if not sample.mask}):
        return (
            f"it reads masks, and {len(bare):,} test images have none, such as {min(bare)}. List them in the "
            "`mask` column of a manifest, or give api.run a DataSpec with `masks`."
        )
    if "true-attributes" not in needs:
        return ""
    if (theirs := list(splits[0].attribute_names)) != list(attribute_names):
        return (
            f"it reads the true attributes {', '.join(attribute_names)}, in that order, and this dataset has "
            f"{', '.join(theirs) or 'none'}. Put such an attributes.csv in its folder."
        )
    return lacking_attributes(samples, "test")
