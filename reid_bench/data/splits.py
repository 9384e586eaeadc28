"""From a user's choice of data to a split that is safe to train and score on."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from reid_bench.contracts import Dataset, DatasetContext, DataSpec, Split, UserError, all_against_all
from reid_bench.data.attributes import join_table, own_table
from reid_bench.data.copies import copies
from reid_bench.data.faults import leaks, one_modality, unlike_published, unscorable
from reid_bench.data.masks import join_masks
from reid_bench.data.names import require_utf8
from reid_bench.data.people import hold_out
from reid_bench.progress import log
from reid_bench.registry import DATASETS
from reid_bench.storage import absolute, cache_folder

VALIDATION_FRACTION = 0.2


@dataclass(frozen=True)
class Inspected:
    split: Split
    faults: list[str]  # for which `load_split` refuses it
    notes: list[str]
    unlike_published: str  # also in the split's note


def open_dataset(spec: DataSpec) -> Dataset:
    context = DatasetContext(
        root=absolute(spec.root) if spec.root else None,
        cache=cache_folder(),
        attributes=absolute(spec.attributes) if spec.attributes else None,
    )
    return DATASETS.create(spec.name, context, spec.options, "dataset")


def one_trial(spec: DataSpec, trial: int | None) -> int:
    """Returns the trial to score an existing model on. If the dataset has several, it must be given."""
    if trial is not None:
        return trial
    if len(trials := open_dataset(spec).trials) > 1:
        raise UserError(
            f"{spec.name} has {len(trials)} trials, each with its own test people. Give --trial "
            f"({trials[0]} to {trials[-1]}): the one that the model was trained for."
        )
    return trials[0]


def anchored(spec: DataSpec) -> DataSpec:
    """Returns the spec with absolute paths, so that records and workers find the files from anywhere."""
    names = ("root", "attributes", "masks")
    paths: dict[str, Any] = {name: absolute(path) for name in names if (path := getattr(spec, name))}
    for name, path in paths.items():
        require_utf8(path, f"--{name}")
    return replace(spec, **paths)


def load_split(spec: DataSpec, trial: int | None = None, *, note_copies: bool = True) -> Split:
    """One trial's split (by default the first), with its attributes and masks.

    Without `note_copies`, no image of a published dataset is opened, as a copy there would only be noted.
    """
    found = inspect_split(spec, open_dataset(spec), trial, note_copies=note_copies)
    if found.faults:
        raise UserError(f"{spec.name}: {found.faults[0]}")
    for note in filter(None, (found.unlike_published, *found.notes)):
        log.warning(note)
    return found.split


def inspect_split(
    spec: DataSpec, dataset: Dataset, trial: int | None, *, note_copies: bool = True
) -> Inspected:
    if trial is not None and trial not in dataset.trials:
        raise UserError(
            f"{spec.name} has no trial {trial}. Choose from: {', '.join(map(str, dataset.trials))}."
        )
    if spec.split not in ("test", "val"):
        raise UserError(f"no split '{spec.split}'. Choose from: test, val.")
    split = dataset.split(dataset.trials[0] if trial is None else trial)
    for person in {sample.identity for sample in split.train + split.test}:
        require_utf8(person, "person")
    unlike = unlike_published(split, dataset.published)
    if unlike:
        unlike = f"{split.note} {unlike}".strip()  # the dataset's own note may say what is missing
    note = " ".join(filter(None, (unlike or split.note, spec.note)))
    split = replace(split, root=absolute(split.root), note=note)
    if table := _attribute_table(spec, split):
        split = join_table(split, table, dataset.numbered_people)
    if spec.masks:
        split = join_masks(split, absolute(spec.masks))
    faults = leaks(split)
    if spec.split == "val":
        train, held = hold_out(split.train, VALIDATION_FRACTION, "validation")
        split = replace(split, train=train, test=held, protocols=all_against_all(f"{spec.name}/val", held))
    notes = one_modality(split)
    if note_copies or not dataset.published:
        copied, noted = copies(
            split, "validation" if spec.split == "val" else "test", bool(dataset.published)
        )
        faults, notes = faults + copied, notes + noted
    return Inspected(split, faults + unscorable(split), notes, unlike)


def _attribute_table(spec: DataSpec, split: Split) -> Path | None:
    if not spec.attributes:
        return own_table(split.root)
    given = absolute(spec.attributes)
    if not given.is_dir():
        return given
    if not split.attribute_names:
        raise UserError(f"--attributes {given}: {spec.name} reads no folder of attributes. Give a CSV file.")
    return None
