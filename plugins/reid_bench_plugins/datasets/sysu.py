"""SYSU-MM01 (Wu et al., ICCV 2017)."""

from collections.abc import Mapping
from typing import ClassVar

from reid_bench.contracts import Dataset, DatasetContext, Draw, Indices, Modality, Protocol, Split
from reid_bench.data import layouts
from reid_bench.progress import log
from reid_bench.registry import DATASETS
from reid_bench_plugins.datasets._sysu_files import OfficialPicks, join_paenet

SOURCE = "https://github.com/wuancong/SYSU-MM01"
FOLDERS = {f"cam{c}": (c, Modality.INFRARED if c in "36" else Modality.VISIBLE) for c in "123456"}
GALLERY_CAMERAS = {"all": ("1", "2", "4", "5"), "indoor": ("1", "2")}
SHOTS = {"single": 1, "multi": 10}
SAME_ROOM = frozenset({("3", "2")})


@DATASETS.register_module("sysu")
class SYSU(Dataset):
    """SYSU-MM01: four visible and two infrared cameras, by the official and the community protocols."""

    default_scale = "paper"
    numbered_people = True
    other_names = ("MM01",)
    published: ClassVar[Mapping[tuple[str, str], int]] = {
        ("train", "people"): 395,
        ("train", "visible"): 22258,
        ("train", "infrared"): 11909,
        ("test", "people"): 96,
        ("test", "visible"): 6775,
        ("test", "infrared"): 3803,
    }

    def __init__(self, context: DatasetContext) -> None:
        self.root = layouts.located(context.root, "sysu", "exp/test_id.txt", SOURCE)
        self.attributes = context.attributes

    def split(self, trial: int) -> Split:
        layouts.require_folders(self.root, FOLDERS)
        ids = {side: layouts.read_ids(self.root / f"exp/{side}_id.txt") for side in ("train", "val", "test")}
        train = layouts.in_camera_folders(self.root, sorted({*ids["train"], *ids["val"]}), FOLDERS)
        test = layouts.in_camera_folders(self.root, ids["test"], FOLDERS)
        queries, visible = (layouts.of_modality(test, side) for side in (Modality.INFRARED, Modality.VISIBLE))
        searches = {
            search: visible[[test[position].camera in cameras for position in visible]]
            for search, cameras in GALLERY_CAMERAS.items()
        }
        galleries: dict[str, list[Indices]] = {}
        if (permutations := self.root / "exp/rand_perm_cam.mat").exists():
            picks = OfficialPicks(permutations, test, ids["test"])
            for search, cameras in GALLERY_CAMERAS.items():
                for shot, count in SHOTS.items():
                    galleries[f"official/{search}/{shot}"] = picks.galleries(cameras, count)
        else:
            log.warning(
                f"no {permutations}, so only the community protocols are scored. For the official ones, "
                f"copy it there from evaluation/data_split in {SOURCE}."
            )
        for search, positions in searches.items():
            galleries[f"community/{search}/single"] = layouts.single_shots(test, positions)
        protocols = tuple(
            Protocol(
                f"sysu/{name}", tuple(Draw(queries, gallery) for gallery in each), "identities", SAME_ROOM
            )
            for name, each in galleries.items()
        )
        split = Split(self.root, train, test, protocols, note=layouts.empty_folders(test, FOLDERS))
        if self.attributes:
            return join_paenet(split, self.attributes) if self.attributes.is_dir() else split
        beside = self.root / "attributes"
        return join_paenet(split, beside) if any(beside.glob("cam*_att.mat")) else split
