"""A user's own images, listed in a table."""

from pathlib import Path

from reid_bench.contracts import Dataset, DatasetContext, Modality, Sample, Split, UserError, all_against_all
from reid_bench.data.folders import Spelling, folded
from reid_bench.data.people import hold_out
from reid_bench.data.tables import Table, read_table
from reid_bench.registry import DATASETS

COLUMNS = ("path", "person", "camera", "modality")
MODALITIES = dict.fromkeys(("visible", "rgb", "vis"), Modality.VISIBLE) | dict.fromkeys(
    ("infrared", "ir", "nir", "thermal"), Modality.INFRARED
)
SIDES = {"train": "train", "training": "train", "test": "test", "testing": "test"}


@DATASETS.register_module("manifest")
class Manifest(Dataset):
    """Your own images, listed in manifest.csv with path, person, camera and modality."""

    def __init__(self, context: DatasetContext) -> None:
        if context.root is None:
            raise UserError("manifest: needs --root, a folder with manifest.csv or that file.")
        root = context.root
        self.file: Path = root / Spelling(root)("manifest.csv") if root.is_dir() else root
        if not self.file.is_file():
            raise UserError(
                f"{self.file}: no such file. Write a table with the columns {', '.join(COLUMNS)}."
            )

    def split(self, trial: int) -> Split:
        table = read_table(self.file, COLUMNS)
        _refuse_near_misses(table)
        spelling = Spelling(self.file.parent)
        sides: dict[str, list[Sample]] = {"train": [], "test": []}
        lines: dict[str, int] = {}
        people: dict[str, str] = {}
        for line, row in table.rows:
            if blank := [name for name in (*COLUMNS, "split") if row.get(name) == ""]:
                raise table.fault(line, f"no value for {', '.join(blank)}. Fill it in, or remove the row.")
            path, person, side = spelling(row["path"]), row["person"], row.get("split", "train")
            if (modality := MODALITIES.get(row["modality"].lower())) is None:
                raise table.fault(
                    line, f"no modality '{row['modality']}'. Choose from: {', '.join(MODALITIES)}."
                )
            if side.lower() not in SIDES:
                raise table.fault(line, f"no split '{side}'. Write train or test.")
            if lines.setdefault(path, line) != line:
                raise table.fault(line, f"{path} is also on line {lines[path]}. List each image once.")
            if (other := people.setdefault(folded(person), person)) != person:
                raise table.fault(
                    line,
                    f"people '{person}' and '{other}' differ only in case. Write them alike, or rename one.",
                )
            mask = spelling(row["mask"]) if row.get("mask") else None
            sides[SIDES[side.lower()]].append(Sample(path, person, row["camera"], modality, mask=mask))
        train, test = (tuple(sorted(side, key=lambda sample: sample.path)) for side in sides.values())
        if "split" not in table.columns:
            train, test = hold_out(train, 0.5, "test")
        return Split(self.file.parent, train, test, all_against_all("manifest", test))


def _refuse_near_misses(table: Table) -> None:
    """A column of train and test under another name would be ignored, and its test people trained on."""
    if "split" not in table.columns:
        for name in table.columns:
            if {SIDES.get(row[name].lower()) for _, row in table.rows} >= {"train", "test"}:
                raise UserError(
                    f"{table.path}: column '{name}' holds train and test. Name it split, or remove it."
                )
