"""SYSU-MM01 (Wu et al., ICCV 2017)."""

import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from reid_bench.contracts import (
    Dataset,
    DatasetContext,
    Download,
    Draw,
    Indices,
    Modality,
    Protocol,
    Sample,
    Split,
    UserError,
)
from reid_bench.data import layouts
from reid_bench.data.attributes import own_table
from reid_bench.data.downloads import downloaded
from reid_bench.progress import log
from reid_bench.registry import DATASETS
from reid_bench_plugins.datasets._sysu_files import OfficialPicks, join_paenet

SOURCE = "https://github.com/wuancong/SYSU-MM01"
FOLDERS = {f"cam{c}": (c, Modality.INFRARED if c in "36" else Modality.VISIBLE) for c in "123456"}
GALLERY_CAMERAS = {"all": ("1", "2", "4", "5"), "indoor": ("1", "2")}
SHOTS = {"single": 1, "multi": 10}
SAME_ROOM = frozenset({("3", "2")})
GALLERIES = Download(
    "the official galleries",
    "https://raw.githubusercontent.com/wuancong/SYSU-MM01/04991127dfad2735c6801ca97483be0f45bfd24c"
    "/evaluation/data_split/rand_perm_cam.mat",
    "90402382dd587e05b615dcee35637fee9ad61e56e26ac86988a00a43997ac0a7",
)
ATTRIBUTES = Download(
    "PAENet's attributes",
    "https://raw.githubusercontent.com/aihuazheng/PAENet/88c94b74a5699efcf4950a1d70131b063f8c178f"
    "/PAENet_Attribute.zip",
    "248690e09454496fa3864aab8a556224e043fca9ec043c8aa8644847504f2b03",
)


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
    downloads = (GALLERIES, ATTRIBUTES)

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
        galleries = self._official(test, ids["test"])
        for search, positions in searches.items():
            galleries[f"community/{search}/single"] = layouts.single_shots(test, positions)
        protocols = tuple(
            Protocol(
                f"sysu/{name}", tuple(Draw(queries, gallery) for gallery in each), "identities", SAME_ROOM
            )
            for name, each in galleries.items()
        )
        split = Split(self.root, train, test, protocols, note=layouts.empty_folders(test, FOLDERS))
        return self._with_attributes(split)

    def _official(self, test: Sequence[Sample], people: Sequence[str]) -> dict[str, list[Indices]]:
        if (own := self.root / "exp/rand_perm_cam.mat").exists():
            return _official_galleries(own, test, people)
        if not (cached := downloaded(self.downloads[0], "sysu")):
            log.warning(
                f"no {own}, so only the community protocols are scored. For the official ones, run "
                f"`reid-bench download sysu`, which fetches that file from {SOURCE}."
            )
            return {}
        try:
            return _official_galleries(cached, test, people)
        except UserError as error:  # a download must not stop an incomplete copy that ran without it
            log.warning(f"{error} Until then, only the community protocols are scored.")
            return {}

    def _with_attributes(self, split: Split) -> Split:
        """A table of attributes is joined later, as for any dataset."""
        if self.attributes:
            return join_paenet(split, self.attributes) if self.attributes.is_dir() else split
        if any((beside := self.root / "attributes").glob("cam*_att.mat")):
            return join_paenet(split, beside)
        if not own_table(self.root) and (cached := downloaded(self.downloads[1], "sysu")):
            with zipfile.ZipFile(cached) as archive:
                return join_paenet(split, zipfile.Path(archive, "sysu_attribute/"))
        hint = "Run `reid-bench download sysu` for PAENet's, or pass your own with --attributes."
        return replace(split, attributes_hint=hint)


def _official_galleries(
    file: Path, test: Sequence[Sample], people: Sequence[str]
) -> dict[str, list[Indices]]:
    picks = OfficialPicks(file, test, people)
    return {
        f"official/{search}/{shot}": picks.galleries(cameras, count)
        for search, cameras in GALLERY_CAMERAS.items()
        for shot, count in SHOTS.items()
    }
