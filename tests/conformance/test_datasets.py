"""The published counts and gallery sizes, on the reference layouts."""

from collections import Counter

import pytest
from scipy.io import loadmat

from reid_bench.api import DataSpec, check
from reid_bench.data.splits import load_split

pytestmark = pytest.mark.conformance


def sizes(split):
    return {p.name: [(len(draw.queries), len(draw.gallery)) for draw in p.draws] for p in split.protocols}


@pytest.fixture(scope="module")
def sysu(reference, unpacked):
    root = unpacked("reference/sysu/tree.tar.xz")
    return load_split(DataSpec("sysu", root, attributes=reference / "reference/sysu/attributes"))


def test_sysu_has_the_published_counts_and_galleries(sysu):
    assert Counter(sample.modality for sample in sysu.train) == {0: 22258, 1: 11909}
    galleries = {
        "official/all/single": 301,
        "official/all/multi": 3010,
        "official/indoor/single": 112,
        "official/indoor/multi": 1120,
        "community/all/single": 301,
        "community/indoor/single": 112,
    }
    assert sizes(sysu) == {f"sysu/{name}": [(3803, size)] * 10 for name, size in galleries.items()}


def test_paenets_labels_go_to_their_person_and_camera(sysu, reference):
    folder = reference / "reference/sysu/attributes"
    files = {camera: loadmat(folder / f"cam{camera}_att.mat")[f"cam{camera}_att"] for camera in "123456"}
    given = {(int(s.identity), s.camera): s.attributes for s in sysu.train + sysu.test}
    changed = {(p, c): labels for (p, c), labels in given.items() if labels != tuple(files[c][:, p - 1])}
    assert changed == {(147, "3"): given[147, "1"]}  # filler, though the pair has images
    assert {person for (person, _), labels in given.items() if all(labels)} == {438}


@pytest.mark.parametrize("trial", range(1, 11))
def test_each_regdb_trial_has_206_people_a_side(unpacked, trial):
    split = load_split(DataSpec("regdb", unpacked("reference/regdb/tree.tar.xz")), trial)
    assert [len({sample.identity for sample in side}) for side in (split.train, split.test)] == [206, 206]
    assert sizes(split) == {"regdb/vis-to-ir": [(2060, 2060)], "regdb/ir-to-vis": [(2060, 2060)]}


def test_llcm_draws_one_image_from_each_folder(unpacked):
    root = unpacked("reference/llcm/tree.tar.xz")
    vis, nir = (len(list(root.glob(f"test_{side}/cam*/*/*.jpg"))) for side in ("vis", "nir"))
    some_vis, some_nir = (len(list(root.glob(f"test_{side}/cam*/*/"))) for side in ("vis", "nir"))
    assert sizes(load_split(DataSpec("llcm", root))) == {
        "llcm/ir-to-vis": [(nir, some_vis)] * 10,
        "llcm/vis-to-ir": [(vis, some_nir)] * 10,
        "llcm/sampled-ir-to-all-vis": [(some_nir, vis)] * 10,
    }


def test_ward_checks_clean(unpacked):
    checked = check(DataSpec("manifest", unpacked("data/ward.tar.xz")))
    assert not checked.faults
    assert [(count.people, count.images) for count in checked.counts[2:]] == [(30, 709), (30, 360)]
    assert sum(count.with_masks for count in checked.counts) == 2496
