"""What a model trained on follows it through fine-tuning, `embed` and `score`."""

import json
import os
import shutil

import numpy as np
import pytest
import tiny
import trees
from PIL import Image

from reid_bench import api
from reid_bench.api import DataSpec, UserError
from reid_bench.data.exposure import packed
from reid_bench.data.fingerprint import file_digest
from reid_bench.results.records import PICTURES


def train(data, out, start=None, **request):
    changes = [*tiny.CHANGES[:-1], *([f"train.start_from={start}"] if start else [])]
    request |= {"rows": ["B"], "scale": "small", "steps": 1, "device": "cpu", "precision": "fp32"}
    return (
        out / api.run("ablation", data, changes=changes, out=out, **request).leaderboard.rows()[0]["runs"][0]
    )


def manifest(root, *groups):
    """Three training strangers, and each (person, side, files); a visible and an infrared file by turns."""
    rows = ["path,person,camera,modality,split"]
    for person, side, files in [*((f"new{n}", "train", fresh(root, 70 + n)) for n in range(3)), *groups]:
        rows += [f"{file},{person},1,{('rgb', 'ir')[n % 2]},{side}" for n, file in enumerate(files)]
    return DataSpec("manifest", trees.write_lines(root / "manifest.csv", rows).parent)


def fresh(root, look):
    files = [root / f"{look}-{side}.png" for side in (0, 1)]
    for side, file in enumerate(files):
        trees.picture(file, look, bool(side))
    return files


def copied(people, root, person, shot=0, suffix=".png"):
    root.mkdir(exist_ok=True)
    files = [root / f"copy{person}{camera}{suffix}" for camera in (1, 2)]
    for camera, file in enumerate(files, 1):
        source = people / f"images/cam{camera}/{person}/{shot}.png"
        shutil.copy(source, file) if suffix == ".png" else Image.open(source).save(file)
    return files


def assert_refused(run, data, tmp_path, person):
    with pytest.raises(UserError, match=f"trained on 1 of these test people, such as '{person}'"):
        train(data, tmp_path / "refused", run)
    api.embed(run, data, out=tmp_path / "f.npz")
    with pytest.raises(UserError, match=f"trained on test person {person},"):
        api.score(tmp_path / "f.npz", data)


@pytest.fixture(scope="module")
def first(people, tmp_path_factory):
    return train(DataSpec("manifest", people), tmp_path_factory.mktemp("runs"))


@pytest.mark.parametrize(("shot", "suffix"), [(0, ".png"), (1, ".png"), (0, ".bmp")])
def test_any_training_picture_is_known_under_any_name(first, people, tmp_path, shot, suffix):
    data = manifest(tmp_path / "b", ("zed", "test", copied(people, tmp_path / "b", "p01", shot, suffix)))
    assert_refused(first, data, tmp_path, "zed")


def test_a_picture_is_known_after_fine_tuning_elsewhere_without_the_first_run(first, people, tmp_path):
    start = shutil.copytree(first, tmp_path / "start")
    tuned = train(
        manifest(tmp_path / "b", ("x", "test", fresh(tmp_path / "b", 80))), tmp_path / "runs", start
    )
    shutil.rmtree(start)
    data = manifest(tmp_path / "c", ("zed", "test", copied(people, tmp_path / "c", "p02")))
    assert_refused(tuned, data, tmp_path, "zed")


def test_new_pictures_of_a_training_person_are_a_leak_only_where_names_are_shown_to_agree(
    first, people, tmp_path
):
    root = tmp_path / "b"
    old, new = copied(people, root, "p01"), ("p02", "test", fresh(root, 80))
    assert_refused(first, manifest(root, ("p01", "train", old), new), tmp_path, "p02")
    renumbered = manifest(root, ("p03", "train", old), new)
    assert api.embed(first, renumbered, out=tmp_path / "f.npz").trained_on == ("p03",)
    assert api.score(tmp_path / "f.npz", renumbered)["manifest/ir-to-vis"]["mAP"] == 100


def test_a_published_datasets_files_are_known_in_a_manifest_and_its_own_copies_are_no_leak(tmp_path):
    regdb = trees.regdb(tmp_path / "regdb", people=6, images=1)
    files = {person: sorted(regdb.glob(f"*/{person}/*.bmp"), reverse=True) for person in (1, 2, 5)}
    shutil.copy(files[2][0], files[5][0])
    run = train(DataSpec("regdb", regdb), tmp_path / "runs", trials=[1])
    assert_refused(run, manifest(tmp_path / "b", ("zed", "test", files[1])), tmp_path, "zed")
    tuned = train(DataSpec("regdb", regdb), tmp_path / "tuned", run, trials=[1])
    assert "regdb/vis-to-ir" in api.score(tuned / "features.npz", DataSpec("regdb", regdb), trial=1)


def test_features_of_a_plain_folder_are_checked_for_leaks_and_modality(first, people, tmp_path):
    site, file = shutil.copytree(people, tmp_path / "site"), tmp_path / "f.npz"
    api.embed(first, images=site, modality="visible", out=file)
    with pytest.raises(UserError, match="8 test images were embedded under the wrong modality"):
        api.score(file, DataSpec("manifest", site))
    table = (site / "manifest.csv").read_text().replace(",p0", ",q0").replace("train", "test")
    (site / "manifest.csv").write_text(table)
    with pytest.raises(UserError, match="trained on test person q01, q02"):
        api.score(file, DataSpec("manifest", site))


@pytest.mark.parametrize("damage", ["missing", "truncated", "zeroed", "another run's"])
def test_without_its_list_of_pictures_a_run_is_neither_tuned_nor_embedded(first, people, tmp_path, damage):
    run, whole = shutil.copytree(first, tmp_path / "run"), (first / PICTURES).read_bytes()
    spoilt = {"truncated": whole[:-9], "zeroed": whole[:99] + bytes(50) + whole[149:]}.get(damage, packed([]))
    (run / PICTURES).unlink() if damage == "missing" else (run / PICTURES).write_bytes(spoilt)
    for use in (
        lambda: train(DataSpec("manifest", people), tmp_path / "runs", run),
        lambda: api.embed(run),
        lambda: api.embed(run, images=people / "images", modality="visible"),
    ):
        with pytest.raises(UserError, match=f"{PICTURES} is missing or damaged"):
            use()


def as_format_1(first, people, folder, root):
    """The run as it was stored with one picture of each person, having trained on the data in `root`."""
    run = shutil.copytree(first, folder, ignore=shutil.ignore_patterns(PICTURES))
    record = tiny.record(run)
    (exposure,) = record["exposures"]
    exposure["people"] = {p: file_digest(people / f"images/cam2/{p}/1.png") for p in exposure["people"]}
    exposure["root"] = record["data"]["root"] = str(root)
    (run / "record.json").write_text(json.dumps(record))
    return run


def test_a_run_of_format_1_knows_all_its_pictures_while_its_dataset_is_there(first, people, tmp_path):
    run = as_format_1(first, people, tmp_path / "old", people)
    data = manifest(tmp_path / "b", ("zed", "test", copied(people, tmp_path / "b", "p01", shot=0)))
    assert_refused(run, data, tmp_path, "zed")


def test_without_its_dataset_it_knows_one_picture_of_each_person_and_says_so(first, people, tmp_path, caplog):
    run = as_format_1(first, people, tmp_path / "old", tmp_path / "gone")
    data = manifest(tmp_path / "b", ("zed", "test", copied(people, tmp_path / "b", "p01", shot=1)))
    assert_refused(run, data, tmp_path, "zed")
    assert "knows only one training picture of each person" in caplog.text
    np.savez(run / "features.npz", paths=["a"], features=[[1.0]], model="m")
    with pytest.raises(UserError, match="trained on test person zed"):
        api.score(run / "features.npz", data)


def test_a_dataset_in_a_latin_1_folder_is_embedded_and_scored(first, people, tmp_path, cli):
    root = shutil.copytree(people, tmp_path / os.fsdecode(b"caf\xe9"))
    assert cli("embed", first, "--root", root, "--out", root / "f.npz").out.count("caf\\xe9") == 1
    assert api.score(root / "f.npz", DataSpec("manifest", root)) == tiny.record(first)["scores"]["plain"]
