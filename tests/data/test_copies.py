"""A picture is known by its contents."""

import shutil

import numpy as np
import pytest
import trees
from PIL import Image

from reid_bench.api import DataSpec, UserError, check
from reid_bench.data import pictures
from reid_bench.data.fingerprint import file_digests
from reid_bench.data.splits import load_split

TRAINED, TESTED = "images/cam1/p01/0.png", "images/cam1/p09/0.png"


@pytest.fixture
def root(tmp_path):
    return trees.manifest(tmp_path / "site", attributes=False, masks=False)


def add(root, row):
    with (root / "manifest.csv").open("a") as file:
        file.write(row + "\n")
    return DataSpec("manifest", root)


MAKERS = {
    "copy.png": shutil.copy,
    "link.png": lambda old, new: new.symlink_to(old),
    "hard.png": lambda old, new: new.hardlink_to(old),
    "saved.bmp": lambda old, new: Image.open(old).save(new),
    "alpha.png": lambda old, new: Image.open(old).convert("RGBA").save(new),
    f"../site/{TRAINED}": lambda old, new: None,
}


@pytest.mark.parametrize("name", MAKERS)
def test_a_training_picture_in_the_test_set_is_refused_by_both_names(root, name):
    MAKERS[name](root / TRAINED, root / name)
    data, message = add(root, f"{name},p09,1,visible,test"), f"training images: {name} = {TRAINED}"
    with pytest.raises(UserError, match=message):
        load_split(data)
    (fault,) = check(data).faults
    assert message in fault


def test_a_copy_among_the_held_out_people_stops_validation_only(root):
    val = load_split(DataSpec("manifest", root, "val"))
    shutil.copy(root / val.train[0].path, root / val.test[0].path)
    with pytest.raises(UserError, match="validation images that are copies of training images"):
        load_split(DataSpec("manifest", root, "val"))
    assert len(load_split(DataSpec("manifest", root)).train) == 32


def test_a_query_that_is_also_in_the_gallery_is_refused(root):
    shutil.copy(root / TESTED, root / "images/cam2/p09/0.png")
    with pytest.raises(UserError, match="in both modalities, which would find themselves"):
        load_split(DataSpec("manifest", root))


@pytest.mark.parametrize("name", ["link.png", f"../site/{TESTED}", "folder/0.png"])
def test_one_file_is_listed_once_whatever_the_way_to_it(root, name):
    (root / "link.png").symlink_to(root / TESTED)
    (root / "folder").symlink_to((root / TESTED).parent)
    with pytest.raises(UserError, match="listed more than once"):
        load_split(add(root, f"{name},p09,1,visible,test"))


def test_a_repeated_frame_of_one_person_is_no_fault_even_as_links_to_one_store(root):
    (root / TESTED).rename(root / "blob")
    for name in (TESTED, "again.png"):
        (root / name).symlink_to(root / "blob")
    checked = check(add(root, "again.png,p09,1,visible,test"))
    assert (checked.faults, checked.warnings) == ((), ())


def test_blank_crops_on_both_sides_are_noted_unless_they_are_one_file(root):
    for name in (TRAINED, TESTED):
        Image.new("RGB", (16, 32), (9, 9, 200)).save(root / name)
    checked = check(DataSpec("manifest", root))
    assert (checked.faults, checked.warnings) == ((), (f"images of one flat colour: {TRAINED}, {TESTED}.",))
    with pytest.raises(UserError, match="copies of training images"):
        load_split(add(root, f"../site/{TRAINED},p10,1,visible,test"))


@pytest.mark.parametrize("name", ["sysu", "regdb", "llcm"])
def test_a_copy_in_a_published_split_is_a_note(tmp_path, caplog, name):
    data = DataSpec(name, getattr(trees, name)(tmp_path, images=1))
    split = load_split(data)
    shutil.copy(tmp_path / split.train[0].path, tmp_path / split.test[0].path)
    note = f"test images that are copies of training images: {split.test[0].path} = {split.train[0].path}."
    assert load_split(data).test == split.test
    checked = check(data)
    assert note in caplog.text and note in checked.warnings and not checked.faults


def test_pictures_are_decoded_once_and_again_when_they_change(root, monkeypatch):
    load_split(DataSpec("manifest", root))
    decoded = []
    monkeypatch.setattr(pictures, "read_image", lambda file: decoded.append(file) or np.eye(3)[..., None])
    trees.picture(root / TESTED, 99, False)
    load_split(DataSpec("manifest", root))
    assert decoded == [root / TESTED]


def test_a_digest_that_is_damaged_in_the_cache_is_not_used(root, tmp_path, monkeypatch):
    monkeypatch.setenv("REID_BENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("reid_bench.data.fingerprint._SETTLED_NS", -1)
    true = file_digests(root, [TRAINED])[TRAINED]
    (memory,) = tmp_path.glob("cache/digests/*/files")
    assert true in memory.read_text()
    memory.write_text(memory.read_text().replace(true, "0" * 16))
    assert file_digests(root, [TRAINED]) == {TRAINED: true}
