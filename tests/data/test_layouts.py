import random
import shutil

import numpy as np
import pytest
import trees
from scipy.io import loadmat, savemat

from reid_bench.contracts import DataSpec, UserError
from reid_bench.data.splits import load_split

PUBLISHED = ("sysu", "regdb", "llcm")


def people(samples):
    return {int(sample.identity.removeprefix("p")) for sample in samples}


def picks(split, name, side="gallery"):
    (protocol,) = (protocol for protocol in split.protocols if protocol.name == name)
    return [[split.test[i].path for i in getattr(draw, side)] for draw in protocol.draws]


def drawn(root, folders, ids):
    galleries = []
    for trial in range(10):
        choose = random.Random(trial).choice
        there = [root / folder / f"{person:04d}" for person in ids for folder in folders]
        galleries.append(
            [choose(sorted(f.iterdir())).relative_to(root).as_posix() for f in there if f.is_dir()]
        )
    return galleries


def test_sysu_trains_on_train_and_val_and_queries_with_all_infrared(tmp_path):
    split = load_split(DataSpec("sysu", trees.sysu(tmp_path, 4, 2, 1)))
    assert (people(split.train), people(split.test)) == ({1, 2, 3, 4}, {5, 6})
    queries = [f"cam{camera}/000{person}/0001.jpg" for person in (5, 6) for camera in (3, 6)]
    assert len(split.protocols) == 6
    for protocol in split.protocols:
        assert picks(split, protocol.name, "queries") == [queries] * 10
        assert (protocol.cmc, protocol.excluded_cameras) == ("identities", {("3", "2")})


def test_sysu_galleries_follow_the_permutations_or_the_seeded_draw(tmp_path):
    split = load_split(DataSpec("sysu", trees.sysu(tmp_path, 3, 2, 11)))
    folders = ["cam1/0004", "cam2/0004", "cam2/0005"]
    assert picks(split, "sysu/official/indoor/single")[3] == [f"{folder}/0004.jpg" for folder in folders]
    assert picks(split, "sysu/official/indoor/multi")[1] == [
        f"{f}/{n:04d}.jpg" for f in folders for n in range(2, 12)
    ]
    assert picks(split, "sysu/community/all/single") == drawn(
        tmp_path, ["cam1", "cam2", "cam4", "cam5"], [4, 5]
    )
    assert picks(split, "sysu/community/indoor/single") == drawn(tmp_path, ["cam1", "cam2"], [4, 5])


def test_sysu_without_permutations_has_the_community_protocols_and_says_where_to_get_them(tmp_path, caplog):
    split = load_split(DataSpec("sysu", trees.sysu(tmp_path, 3, 2, 1, official=False)))
    assert [p.name for p in split.protocols] == ["sysu/community/all/single", "sysu/community/indoor/single"]
    assert "wuancong/SYSU-MM01" in caplog.text


def test_paenets_filler_gives_way_to_the_other_cameras_or_to_no_label(tmp_path):
    trees.sysu(tmp_path, 3, 2, 1, attributes=True)
    for camera in range(1, 7):
        file, name = tmp_path / f"attributes/cam{camera}_att.mat", f"cam{camera}_att"
        values = loadmat(file)[name]
        values[:, [0, 1] if camera == 3 else [0]] = 1
        savemat(file, {name: values})
    split = load_split(DataSpec("sysu", tmp_path))
    assert {(int(s.identity), s.attributes) for s in split.train + split.test} == {
        (1, None),
        *((person, trees.bits(person)) for person in (2, 3, 4, 5)),
    }


def test_llcm_samples_one_side_of_each_protocol(tmp_path):
    split = load_split(DataSpec("llcm", trees.llcm(tmp_path, 2, 2, 3)))
    visible, infrared = (
        drawn(tmp_path, [f"test_{side}/cam{c}" for c in (1, 2)], [3, 4]) for side in ("vis", "nir")
    )
    assert picks(split, "llcm/ir-to-vis") == visible
    assert picks(split, "llcm/vis-to-ir") == picks(split, "llcm/sampled-ir-to-all-vis", "queries") == infrared
    assert [len(gallery) for gallery in picks(split, "llcm/sampled-ir-to-all-vis")] == [12] * 10
    assert all(p.exclude_same_person_and_camera and p.cmc == "identities" for p in split.protocols)
    assert {sample.camera for sample in split.train} == {"1", "2"}


def test_regdb_people_are_folders_not_labels_and_images_need_not_be_there(tmp_path):
    spec = DataSpec("regdb", trees.regdb(tmp_path, 6, 1))
    shutil.rmtree(tmp_path / "Visible")
    assert [people(load_split(spec, trial).test) for trial in (None, 3)] == [{4, 5, 6}, {6, 1, 2}]
    with pytest.raises(UserError, match="no trial 11"):
        load_split(spec, 11)


@pytest.mark.parametrize("name", PUBLISHED)
def test_a_messy_copy_gives_the_same_split(tmp_path, name):
    clean = getattr(trees, name)(tmp_path / "clean")
    messy = shutil.copytree(clean, tmp_path / "my cam3 数据")
    for file in list(messy.rglob("*")):
        if file.is_dir():
            for clutter in ("Thumbs.db", ".DS_Store", "._0001.jpg"):
                (file / clutter).touch()
        elif file.suffix == ".txt":
            file.write_text("\ufeff" + file.read_text().replace("/", "\\") + "\n", newline="\r\n")
        elif file.suffix != ".mat":
            file.rename(file.with_suffix(file.suffix.upper()))
    one, other = (load_split(DataSpec(name, root)) for root in (clean, f"{messy}/"))
    assert all((messy / sample.path).is_file() for sample in other.train + other.test)
    assert repr(one.train + one.test).lower() == repr(other.train + other.test).lower()
    for protocol in one.protocols:
        assert repr(picks(one, protocol.name)).lower() == repr(picks(other, protocol.name)).lower()


@pytest.mark.parametrize("name", [*PUBLISHED, "manifest"])
def test_validation_holds_out_training_people_only(tmp_path, name):
    root = getattr(trees, name)(tmp_path, 30 if name == "regdb" else 15, images=1)
    whole, val = (load_split(DataSpec(name, root, split)) for split in ("test", "val"))
    assert (len(people(val.train)), len(people(val.test))) == (12, 3)
    assert {*val.train, *val.test} == {*whole.train}
    assert [p.name for p in val.protocols] == [f"{name}/val/ir-to-vis", f"{name}/val/vis-to-ir"]
    assert np.array_equal(
        val.protocols[0].draws[0].queries, [i for i, s in enumerate(val.test) if s.modality]
    )


@pytest.mark.parametrize(
    ("name", "file", "text", "message"),
    [
        ("sysu", "exp/val_id.txt", "7,8,9", "person 0009: in both training and test"),
        ("sysu", "exp/val_id.txt", "7,99", "person 0099 is listed but has no image"),
        ("sysu", "exp/test_id.txt", "9,10,10", "listed more than once"),
        ("sysu", "exp/test_id.txt", "9,1O", "'1O' is not a person's number"),
        ("sysu", "exp/rand_perm_cam.mat", "<html>", "not a MATLAB file"),
        ("sysu", "cam2/0009/0003.jpg", "", "cam2/0009 holds 3 images, but .* orders 2"),
        ("regdb", "idx/train_thermal_1.txt", "Thermal/7/a.bmp 0", "person 7: in both training and test"),
        ("regdb", "idx/train_thermal_1.txt", "Thermal/1/a.bmp 0\nThermal/1/b.b", "line 2: expected"),
        ("regdb", "idx/train_thermal_1.txt", "Thermal/1/a.bmp 0\n" * 2, "a.bmp: listed more than once"),
        ("llcm", "idx/train_vis.txt", "vis/0009/0009_c01_f.jpg 0", "person 0009: in both training and test"),
    ],
)
def test_a_damaged_copy_is_refused_by_name(tmp_path, name, file, text, message):
    (getattr(trees, name)(tmp_path) / file).write_text(text)
    with pytest.raises(UserError, match=message):
        load_split(DataSpec(name, tmp_path))


@pytest.mark.parametrize("name", PUBLISHED)
def test_a_wrong_root_says_where_to_apply_or_offers_the_right_one(tmp_path, name):
    with pytest.raises(UserError, match="apply at http"):
        load_split(DataSpec(name, tmp_path))
    getattr(trees, name)(tmp_path / "unpacked", images=1)
    with pytest.raises(UserError, match=f"Try --root {tmp_path}/unpacked[.]"):
        load_split(DataSpec(name, tmp_path))
