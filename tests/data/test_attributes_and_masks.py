import shutil

import pytest
import trees

from reid_bench.contracts import DataSpec, UserError
from reid_bench.data.splits import load_split


@pytest.fixture
def root(tmp_path):
    return trees.manifest(tmp_path / "data", train=2, test=2, images=1)


def labels(root, text, name="manifest"):
    (root / "attributes.csv").write_text(text)
    split = load_split(DataSpec(name, root))
    return {(s.identity, s.camera): s.attributes for s in split.train + split.test if s.attributes}


@pytest.mark.parametrize(
    "text",
    [
        "person,bag,hat\np01,1,0\np02,0,0",
        "person,hat,bag\np02,0,0\np01,0,1",
        "Labels by person\n\n Person ; Bag ; HAT \nP01;Yes;no\n;;\np02;FALSE;0,0",
        ",person,bag,hat,notes\n0,p01,1.0,0.0,tall\n1,p02,0.0,0.0,",
        "row,person,bag,hat\n1,p01,1,0\n2,p02,0,0\n3,p03,,\n4,p04,,",
        "person,bag,hat\np01,1,0\np02,0,0\np01,1,0\np03,n/a,n/a\nnobody,1,1",
    ],
)
def test_attributes_join_by_person_however_the_table_was_saved(root, text):
    expected = {("p01", "1"): (1, 0), ("p01", "2"): (1, 0), ("p02", "1"): (0, 0), ("p02", "2"): (0, 0)}
    assert labels(root, text) == expected


def test_a_row_for_one_camera_overrides_the_persons_row(root):
    assert labels(root, "person,camera,bag\np01,cam2,0\np01,,1") == {("p01", "1"): (1,), ("p01", "2"): (0,)}


def test_a_half_filled_row_is_not_used_and_is_named(root, caplog):
    assert {person for person, _ in labels(root, "person,bag,hat\np01,1,0\np02,1,")} == {"p01"}
    assert "line 3: not used" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("person,bag\np01,1\np02,maybe", "line 3: bag is 'maybe'"),
        ("person,bag\np01,1\np02,2", "line 3: bag is '2'"),
        ("person,bag\np01,1\np01,0", "line 3: person p01 has other attributes"),
        ("person,bag\np01,1\n,0", "line 3: the person is blank"),
        ("person,camera,bag\np01,9,1", "line 2: no camera '9'"),
        ("person,bag\nann,1", "none of its people"),
        ("person,notes\np01,tall", "no yes/no column"),
    ],
)
def test_an_ambiguous_attribute_table_is_refused_with_its_line(root, text, message):
    with pytest.raises(UserError, match=message):
        labels(root, text)


def test_person_007_is_not_person_7(root):
    manifest = root / "manifest.csv"
    manifest.write_text(manifest.read_text().replace(",p01,", ",007,"))
    with pytest.raises(UserError, match="no person '7', but has '007'"):
        labels(root, "person,bag\n7,1")
    manifest.write_text(manifest.read_text().replace(",p02,", ",7,"))
    assert labels(root, "person,bag\n7,1") == {("7", "1"): (1,), ("7", "2"): (1,)}


def test_a_numbered_dataset_takes_ids_without_their_zeros(tmp_path):
    root = trees.llcm(tmp_path, train=2, test=2, images=1)
    assert labels(root, "person,bag\n2,1", "llcm") == {("0002", "1"): (1,), ("0002", "2"): (1,)}


def test_a_folder_of_attributes_is_refused_where_no_format_reads_it(root):
    with pytest.raises(UserError, match="reads no folder"):
        load_split(DataSpec("manifest", root, attributes=root / "images"))


@pytest.mark.parametrize("mirror", ["", "images/"])
def test_masks_mirror_the_image_folders_and_may_be_missing(tmp_path, mirror):
    root = trees.manifest(tmp_path / "data", train=2, test=2, images=1, masks=False)
    found = {"cam1/p01/0.png": "cam1/p01/0.BMP", "cam2/p03/0.png": "cam2/p03/0.png.png"}
    for mask in found.values():
        trees.silhouette(tmp_path / f"masks/{mirror}{mask}")
    split = load_split(DataSpec("manifest", root, masks=tmp_path / "masks"))
    assert {s.path: split.root / s.mask for s in split.train + split.test if s.mask} == {
        f"images/{image}": tmp_path / f"masks/{mirror}{mask}" for image, mask in found.items()
    }


@pytest.mark.parametrize("folder", ["masks", "images", ".", "absent"])
def test_a_folder_that_holds_no_masks_is_refused(root, folder):
    shutil.rmtree(root / "masks/cam1")
    (root / "masks/cam2").rename(root / "masks/other")
    with pytest.raises(UserError, match="--masks"):
        load_split(DataSpec("manifest", root, masks=root / folder))
