"""What `score` makes of a file's `trained_on`, `dataset` and `modality`, and of files it cannot use."""

import io
import zipfile

import numpy as np
import pytest
import trees
from scipy.io import savemat

from reid_bench.api import DataSpec, UserError, score
from reid_bench.data.splits import load_split


@pytest.fixture(scope="module")
def sysu(tmp_path_factory):
    """People 0003 and 0004 are tested."""
    root = trees.sysu(tmp_path_factory.mktemp("data"), train=3, test=2, images=1)
    for side, people in (("train", "1,2"), ("val", "5"), ("test", "3,4")):
        trees.write_lines(root / f"exp/{side}_id.txt", [people])
    return DataSpec("sysu", root)


@pytest.fixture
def scored(tmp_path):
    def mean_ap(data, **about):
        test = load_split(data).test
        person = np.unique([sample.identity for sample in test], return_inverse=True)[1]
        about = {key: value(test) if callable(value) else value for key, value in about.items()}
        np.savez(tmp_path / "f.npz", paths=[s.path for s in test], features=np.eye(9)[person], **about)
        return min(each["mAP"] for each in score(tmp_path / "f.npz", data).values())

    return mean_ap


@pytest.mark.parametrize("people", [[3, 4], [3.0], ["3"], [b"0003"], 3, [[1], [3]], [" 0003"]])
def test_trained_on_is_checked_however_people_are_written(scored, sysu, people):
    with pytest.raises(UserError, match="trained on test person 0003"):
        scored(sysu, dataset="sysu", trained_on=people)


@pytest.mark.parametrize("name", [None, "", "SYSU", "SYSU-MM01", b"sysu_mm01", "MM01", "syus", "/data/Sysu/"])
def test_trained_on_is_checked_however_the_dataset_is_written(scored, sysu, name):
    about = {} if name is None else {"dataset": name}
    with pytest.raises(UserError, match="trained on test person 0003"):
        scored(sysu, trained_on=["0003"], **about)
    assert scored(sysu, trained_on=[1, 2], **about) == 100


@pytest.mark.parametrize("name", ["RegDB", "Market-1501"])
def test_namesakes_in_another_dataset_are_scored_and_named(scored, sysu, caplog, name):
    assert scored(sysu, dataset=name, trained_on=[3]) == 100
    assert f"lists 0003, taken as people of '{name}'" in caplog.text


def test_a_manifest_answers_to_any_name_but_another_datasets(scored, people):
    with pytest.raises(UserError, match="trained on test person p09"):
        scored(DataSpec("manifest", people), dataset="car park", trained_on=[9])
    assert scored(DataSpec("manifest", people), dataset="LLCM", trained_on=[9]) == 100


def test_training_people_whom_the_dataset_does_not_have_are_named(scored, sysu, caplog):
    assert scored(sysu, trained_on=["anna"]) == 100
    assert "(anna) names nobody in sysu" in caplog.text


@pytest.mark.parametrize("form", [int, bool, float, lambda modality: modality.name])
def test_each_image_must_have_been_embedded_in_its_own_modality(scored, sysu, form):
    assert scored(sysu, modality=lambda test: [form(sample.modality) for sample in test]) == 100
    with pytest.raises(UserError, match=r"4 test images were .* wrong modality, such as cam3/0003/0001"):
        scored(sysu, modality=lambda test: [form(test[0].modality)] * len(test))


@pytest.mark.parametrize("modality", [[0, 1], "night", 2])
def test_a_modality_that_cannot_be_read_is_not_passed_over(scored, sysu, modality):
    with pytest.raises(UserError, match="`modality` must hold"):
        scored(sysu, modality=modality)


@pytest.mark.parametrize("name", ["tsne.mat", "result_cam1.mat"])
def test_a_matlab_file_of_queries_and_gallery_gets_a_remedy_that_fits(tmp_path, name):
    savemat(tmp_path / name, {"query_f": np.eye(3), "gallery_f": np.eye(3)})
    with pytest.raises(UserError, match=r"holds query_f, gallery_f: .*numpy\.savez") as refusal:
        score(tmp_path / name, DataSpec("llcm", trees.llcm(tmp_path / "llcm", images=1)))
    assert "<name>_cam1" not in str(refusal.value)


@pytest.mark.parametrize(
    ("key", "kind", "shape"),
    [("features", "<f4", (10**7, 10**5)), ("paths", "<U0", (10**12,)), ("trained_on", "<U9", (10**10,))],
)
def test_a_header_that_claims_a_huge_array_is_refused(tmp_path, sysu, key, kind, shape):
    arrays = {"paths": ["a"], "features": [[1.0]]}
    np.savez(tmp_path / "f.npz", **{name: value for name, value in arrays.items() if name != key})
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": kind, "fortran_order": False, "shape": shape})
    with zipfile.ZipFile(tmp_path / "f.npz", "a") as archive:
        archive.writestr(f"{key}.npy", header.getvalue())
    with pytest.raises(UserError, match=r"f\.npz is truncated, damaged"):
        score(tmp_path / "f.npz", sysu)
