import shutil

import trees
from PIL import Image

from reid_bench.api import DataSpec, check


def test_a_sound_dataset_passes_with_its_counts_beside_the_published(cli, tmp_path):
    outcome = cli("check", "--dataset", "sysu", "--root", trees.sysu(tmp_path, attributes=True))
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in outcome.out.splitlines()]
    assert ["train", "infrared", "8", "32", "11,909", "100%", "-", "3=16  6=16"] in rows
    assert "test people: 4, but 96 published" in outcome.out
    assert outcome.status == 0


def test_every_fault_is_named_in_one_pass(cli, tmp_path):
    root = trees.manifest(tmp_path)
    (root / "images/cam1/p01/0.png").unlink()
    (root / "images/cam1/p02/0.png").write_bytes(b"")
    (root / "masks/cam2/p09/1.png").write_text("no image")
    cut = root / "images/cam2/p03/1.png"
    cut.write_bytes(cut.read_bytes()[:200])
    table = root / "manifest.csv"
    table.write_text(table.read_text().replace("p04,2,infrared,train", "p04,2,infrared,test"))
    outcome = cli("check", "--dataset", "manifest", "--root", root)
    for fault in (
        "p01/0.png: no such file",
        "p02/0.png: an empty file",
        "masks/cam2/p09/1.png: not a readable image",
        "p03/1.png: truncated",
        "person p04: in both training and test",
        "training people seen only in visible: p04",
        "Faults: 5.",
    ):
        assert fault in outcome.out
    assert outcome.status == 1


def test_coverage_leaves_out_blank_masks_and_unlabelled_people(tmp_path):
    root = trees.manifest(tmp_path, 2, 2, 1)
    Image.new("L", trees.SIZE[::-1]).save(root / "masks/cam2/p01/0.png")
    Image.new("L", trees.SIZE, 255).save(root / "masks/cam2/p02/0.png")
    shutil.copy(root / "images/cam1/p01/0.png", root / "images/cam1/p02/0.png")
    (root / "attributes.csv").write_text("person,bag\np01,1\np02,0\np03,1")
    checked = check(DataSpec("manifest", root))
    assert [(count.with_attributes, count.with_masks) for count in checked.counts] == [
        (2, 2),
        (2, 1),
        (1, 2),
        (1, 2),
    ]
    assert set(checked.warnings) == {
        "blank masks: masks/cam2/p01/0.png.",
        "masks of another shape than their image: masks/cam2/p02/0.png.",
        "people without attributes: p04.",
        "copies of one picture under two people's names: images/cam1/p02/0.png = images/cam1/p01/0.png.",
    }
    assert not checked.faults


def test_later_trials_are_checked_too(tmp_path):
    root = trees.regdb(tmp_path, images=1)
    shutil.copy(root / "idx/test_visible_7.txt", root / "idx/train_visible_7.txt")
    (root / "idx/test_thermal_9.txt").unlink()
    people, images, index = check(DataSpec("regdb", root)).faults
    assert people.startswith("trial 7: person") and images.startswith("trial 7: image")
    assert "test_thermal_9.txt" in index
