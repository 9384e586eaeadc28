"""LLCM (Zhang and Wang, CVPR 2023)."""

import re
from collections.abc import Mapping
from typing import ClassVar

from reid_bench.contracts import Dataset, DatasetContext, Draw, Modality, Protocol, Sample, Split, UserError
from reid_bench.data import layouts
from reid_bench.data.folders import Spelling
from reid_bench.registry import DATASETS

SOURCE = "https://github.com/ZYK100/LLCM"
SIDES = {"vis": Modality.VISIBLE, "nir": Modality.INFRARED}
TEST_FOLDERS = {
    f"test_{side}/cam{camera}": (str(camera), modality)
    for side, modality in SIDES.items()
    for camera in range(1, 10)
    if (side, camera) != ("nir", 3)  # empty, and left out by the authors' code
}


@DATASETS.register_module("llcm")
class LLCM(Dataset):
    """LLCM: nine day and night cameras in low light."""

    default_scale = "paper"
    numbered_people = True
    published: ClassVar[Mapping[tuple[str, str], int]] = {
        ("train", "people"): 713,
        ("train", "visible"): 16946,
        ("train", "infrared"): 13975,
        ("test", "people"): 351,
        ("test", "visible"): 8680,
        ("test", "infrared"): 7166,
    }

    def __init__(self, context: DatasetContext) -> None:
        self.root = layouts.located(context.root, "llcm", "idx/test_id.txt", SOURCE)

    def split(self, trial: int) -> Split:
        spelling = Spelling(self.root)
        train = tuple(
            Sample(path, person, _camera(path), modality)
            for side, modality in SIDES.items()
            for path, person in layouts.read_index(self.root / f"idx/train_{side}.txt", spelling)
        )
        layouts.require_folders(self.root, TEST_FOLDERS)
        test = layouts.in_camera_folders(
            self.root, layouts.read_ids(self.root / "idx/test_id.txt"), TEST_FOLDERS
        )
        visible, infrared = (layouts.of_modality(test, modality) for modality in Modality)
        some_visible, some_infrared = (layouts.single_shots(test, side) for side in (visible, infrared))
        draws = {
            "ir-to-vis": [Draw(infrared, gallery) for gallery in some_visible],
            "vis-to-ir": [Draw(visible, gallery) for gallery in some_infrared],
            "sampled-ir-to-all-vis": [Draw(queries, visible) for queries in some_infrared],
        }
        protocols = tuple(
            Protocol(f"llcm/{name}", tuple(each), cmc="identities", exclude_same_person_and_camera=True)
            for name, each in draws.items()
        )
        return Split(self.root, train, test, protocols, note=layouts.empty_folders(test, TEST_FOLDERS))


def _camera(path: str) -> str:
    if not (match := re.search(r"_c0*(\d+)_[^/]*$", path, re.IGNORECASE)):
        raise UserError(
            f"llcm: {path} has no camera, such as _c06_, in its name. Keep the dataset's own names."
        )
    return match[1]
