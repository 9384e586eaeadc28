"""RegDB (Nguyen et al., Sensors 2017), with the ten splits of Ye et al."""

from collections.abc import Mapping
from typing import ClassVar

from reid_bench.contracts import Dataset, DatasetContext, Modality, Sample, Split, all_against_all
from reid_bench.data.folders import Spelling
from reid_bench.data.layouts import located, read_index
from reid_bench.registry import DATASETS

SOURCE = "http://dm.dongguk.edu/link.html (DBPerson-Recog-DB1)"
CAMERAS = {"visible": Modality.VISIBLE, "thermal": Modality.INFRARED}


@DATASETS.register_module("regdb")
class RegDB(Dataset):
    """RegDB: one visible and one thermal camera. Each of its ten trials needs its own training."""

    trials = tuple(range(1, 11))
    default_scale = "paper"
    numbered_people = True
    other_names = ("DBPerson-Recog-DB1",)
    published: ClassVar[Mapping[tuple[str, str], int]] = {
        (side, what): count
        for side in ("train", "test")
        for what, count in (("people", 206), ("visible", 2060), ("infrared", 2060))
    }

    def __init__(self, context: DatasetContext) -> None:
        self.root = located(context.root, "regdb", "idx/test_visible_1.txt", SOURCE)

    def split(self, trial: int) -> Split:
        spelling = Spelling(self.root)
        train, test = (
            tuple(
                Sample(path, person, camera, modality)
                for camera, modality in CAMERAS.items()
                for path, person in read_index(self.root / f"idx/{side}_{camera}_{trial}.txt", spelling)
            )
            for side in ("train", "test")
        )
        return Split(self.root, train, test, all_against_all("regdb", test)[::-1])
