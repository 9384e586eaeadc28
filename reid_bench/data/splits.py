"""From a user's choice of data to a split that is safe to train and score on. Opens no image."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from reid_bench.contracts import Dataset, DatasetContext, DataSpec, Split, UserError, all_against_all
from reid_bench.data.attributes import join_table
from reid_bench.data.faults import leaks, one_modality, unscorable
from reid_bench.data.folders import Spelling
from reid_bench.data.masks import join_masks
from reid_bench.data.people import hold_out
from reid_bench.progress import log
from reid_bench.registry import DATASETS
from reid_bench.storage import absolute, cache_folder

VALIDATION_FRACTION = 0.2


def open_dataset(spec: DataSpec) -> Dataset:
    context = DatasetContext(
        root=absolute(spec.root) if spec.root else None,
        cache=cache_folder(),
        attributes=absolute(spec.attributes) if spec.attributes else None,
    )
    return DATASETS.create(spec.name, context, spec.options, "dataset")


def one_trial(spec: DataSpec, trial: int | None) -> int:
    """The trial that an existing model is scored on. It is never guessed."""
    if trial is not None:
        return trial
    if len(trials := open_dataset(spec).trials) > 1:
        raise UserError(
            f"{spec.name} has {len(trials)} trials, each with its own test people. Give --trial "
            f"({trials[0]} to {trials[-1]}): the one that the model was trained for."
        )
    return trials[0]


def anchored(spec: DataSpec) -> DataSpec:
    """Records and workers must find the files from any working folder."""
    names = ("root", "attributes", "masks")
    paths: dict[str, Any] = {name: absolute(path) for name in names if (path := getattr(spec, name))}
    return replace(spec, **paths)


def load_split(spec: DataSpec, trial: int | None = None) -> Split:
    """One trial's split (by default the first), with its attributes and masks."""
    split, faults = inspect_split(spec, open_dataset(spec), trial)
    if faults:
        raise UserError(f"{spec.name}: {faults[0]}")
    for note in one_modality(split):
        log.warning(note)
    return split


def inspect_split(spec: DataSpec, dataset: Dataset, trial: int | None) -> tuple[Split, list[str]]:
    """The split, and the faults for which `load_split` would refuse it."""
    if trial is not None and trial not in dataset.trials:
        raise UserError(
            f"{spec.name} has no trial {trial}. Choose from: {', '.join(map(str, dataset.trials))}."
        )
    if spec.split not in ("test", "val"):
        raise UserError(f"no split '{spec.split}'. Choose from: test, val.")
    split = dataset.split(dataset.trials[0] if trial is None else trial)
    split = replace(split, root=absolute(split.root), note=" ".join(filter(None, (split.note, spec.note))))
    if table := _attribute_table(spec, split):
        split = join_table(split, table, dataset.numbered_people)
    if spec.masks:
        split = join_masks(split, absolute(spec.masks))
    faults = leaks(split)
    if spec.split == "val":
        train, held = hold_out(split.train, VALIDATION_FRACTION, "validation")
        split = replace(split, train=train, test=held, protocols=all_against_all(f"{spec.name}/val", held))
    return split, faults + unscorable(split)


def _attribute_table(spec: DataSpec, split: Split) -> Path | None:
    if not spec.attributes:
        beside = split.root / Spelling(split.root)("attributes.csv")
        return beside if beside.is_file() else None
    given = absolute(spec.attributes)
    if not given.is_dir():
        return given
    if not split.attribute_names:
        raise UserError(f"--attributes {given}: {spec.name} reads no folder of attributes. Give a CSV file.")
    return None
