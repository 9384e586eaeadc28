import json
import shutil

import numpy as np
import pytest
import trees
from PIL import Image

from reid_bench import api
from reid_bench.api import DataSpec, UserError
from reid_bench.contracts.scores import METRICS
from reid_bench.evaluation.features import read_features

TINY = """
tables:
  t:
    set: {backbone.weights: random, backbone.depth: 1, image_size: [32, 16], batch: {people: 2, images: 2}}
    rows: {r: {method: pmt, train.steps: 1}}
"""


def train(folder, data, **request):
    (folder / "s.yaml").write_text(TINY)
    outcome = api.run(folder / "s.yaml", data, scale="small", out=folder / "runs", **request)
    return folder / "runs" / outcome.leaderboard.rows()[0]["runs"][0]


def strangers(root):
    """A manifest whose test people have the names, but not the looks, of the site's training people."""
    trees.manifest(root, train=4, test=4)
    for number, file in enumerate(sorted(root.glob("images/*/*/*.png"))):
        trees.picture(file, 100 + number, False)
    return swapped(root)


def swapped(root):
    table = root / "manifest.csv"
    table.write_text(table.read_text().replace("train", "?").replace("test", "train").replace("?", "test"))
    return DataSpec("manifest", root)


@pytest.mark.parametrize("label", ["daemcl", "gsmen", "masks", "oracle"])
def test_embed_then_score_gives_the_leaderboard_again(site, cli, tmp_path, label):
    assert cli("embed", site.run(label), "--out", tmp_path / "f.npz").status == 0
    scored = cli(
        "score", tmp_path / "f.npz", "--dataset", "manifest", "--root", site.root, "--format", "json"
    )
    condition = {"oracle": "oracle-attributes", "daemcl": "mirrored"}.get(label, "plain")
    rows = [row for row in site.rows if (row["row"], row["condition"]) == (label, condition)]
    assert json.loads(scored.out) == {row["protocol"]: {key: row[key] for key in METRICS} for row in rows}
    new, own = read_features(tmp_path / "f.npz"), read_features(site.run(label) / "features.npz")
    assert np.array_equal(new.features, own.features)
    assert {**vars(new), "features": 0} == {**vars(own), "features": 0}


def test_a_copied_run_works_on_moved_data_without_its_attributes(site, cli, tmp_path):
    run = shutil.copytree(site.run("daemcl"), tmp_path / "run")
    root = shutil.copytree(site.root, tmp_path / "data", ignore=shutil.ignore_patterns("attributes.csv"))
    assert cli("embed", run, "--root", root, "--out", tmp_path / "f.npz").status == 0
    assert np.array_equal(*(read_features(x).features for x in (tmp_path / "f.npz", run / "features.npz")))


def test_score_refuses_a_trial_whose_test_people_were_trained_on_even_after_fine_tuning(site, tmp_path):
    data = DataSpec("regdb", trees.regdb(tmp_path / "regdb", people=4))
    first = train(tmp_path, data, trials=[2])
    tuned = train(tmp_path, DataSpec("manifest", site.root), changes={"train.start_from": first})
    api.embed(first, out=tmp_path / "own.npz")
    assert "regdb/vis-to-ir" in api.score(tmp_path / "own.npz", data, trial=2)
    for run in (first, tuned):
        api.embed(run, data, trial=1, out=tmp_path / "f.npz")
        with pytest.raises(UserError, match="trained on test person 3,"):
            api.score(tmp_path / "f.npz", data, trial=1)


def test_namesakes_in_another_manifest_are_no_leak(site, tmp_path):
    data = strangers(tmp_path / "other")
    assert api.embed(site.run("masks"), data, out=tmp_path / "f.npz").trained_on == ()
    assert "manifest/ir-to-vis" in api.score(tmp_path / "f.npz", data)
    tuned = train(
        tmp_path, data, changes={"train.start_from": train(tmp_path, DataSpec("manifest", site.root))}
    )
    assert api.load_model(tuned).record.trained_on == ["p05", "p06", "p07", "p08"]


def test_a_moved_and_resplit_manifest_is_a_leak(site, tmp_path):
    data = swapped(shutil.copytree(site.root, tmp_path / "moved"))
    api.embed(site.run("masks"), data, out=tmp_path / "f.npz")
    with pytest.raises(UserError, match="trained on test person p01"):
        api.score(tmp_path / "f.npz", data)


@pytest.mark.parametrize("label", ["gsmen", "masks"])
def test_a_folder_gives_the_features_of_its_images_and_leaves_no_trace(site, tmp_path, monkeypatch, label):
    model = api.load_model(site.run(label), precision="fp32")
    whole = api.embed(model)
    monkeypatch.setenv("REID_BENCH_CACHE", str(tmp_path / "cache"))
    masks = site.root / "masks/cam2" if label == "masks" else None
    file = api.embed(model, images=site.camera(2), modality="infrared", masks=masks)
    assert not (tmp_path / "cache").exists()
    assert file.paths[8:] == tuple(path.removeprefix("images/cam2/") for path in whole.paths[8:])
    np.testing.assert_allclose(file.features[8:], whole.features[8:], atol=1e-5)


def test_images_past_one_batch_keep_their_order_and_one_image_is_not_padded(site):
    model, sizes = api.load_model(site.run("file"), precision="fp32"), []
    model.encoder.register_forward_pre_hook(lambda _, given: sizes.append(len(given[0].images)))
    files = sorted(site.camera(1).glob("*/*.png"))[:7]
    alone = np.vstack([model.embed([np.asarray(Image.open(file))], "visible") for file in files])
    assert sizes == [1] * 7
    np.testing.assert_allclose(model.embed(files * 26, "visible"), np.tile(alone, (26, 1)), atol=1e-5)
    assert len(sizes) > 8


@pytest.mark.parametrize(
    ("label", "extra", "message"),
    [
        ("file", [], "--modality is needed"),
        ("masks", ["--modality", "visible"], "reads a mask of each image"),
        ("oracle", ["--modality", "visible"], "reads each person's true attributes"),
        ("file", ["--modality", "visible", "--dataset", "sysu"], "Leave out the options"),
        ("file", ["--modality", "visible", "--set", "head.power=2"], "only a file of the contour detector"),
    ],
)
def test_a_folder_is_refused_without_what_the_model_needs(site, cli, tmp_path, label, extra, message):
    outcome = cli("embed", site.run(label), "--images", site.camera(1), *extra, "--out", tmp_path / "f.npz")
    assert message in outcome.err
    assert not (tmp_path / "f.npz").exists()


def test_a_detector_file_that_moved_is_named_again_and_must_be_the_same(site, cli, tmp_path):
    run, out = site.run("file"), tmp_path / "f.npz"
    moved = (site.folder / "flat.txt").rename(tmp_path / "moved.txt")
    (tmp_path / "other.txt").write_text("100")
    try:
        assert "--set contour.checkpoint=FILE" in cli("embed", run, "--out", out).err
        other = cli("embed", run, "--out", out, "--set", f"contour.checkpoint={tmp_path / 'other.txt'}")
        assert "is not the file that the run used" in other.err
        assert cli("embed", run, "--out", out, "--set", f"contour.checkpoint={moved}").status == 0
    finally:
        moved.rename(site.folder / "flat.txt")
    assert np.array_equal(read_features(out).features, read_features(run / "features.npz").features)


@pytest.mark.parametrize("damage", ["missing", "truncated"])
@pytest.mark.parametrize(("command", "name"), [("embed", "f.npz"), ("export", "m.onnx")])
def test_damaged_weights_give_no_output(site, cli, tmp_path, damage, command, name):
    weights = shutil.copytree(site.run("masks"), tmp_path / "run") / "weights.safetensors"
    weights.unlink() if damage == "missing" else weights.write_bytes(weights.read_bytes()[:-100])
    outcome = cli(command, tmp_path / "run", "--out", tmp_path / name)
    assert (outcome.status, "is missing or damaged" in outcome.err) == (1, True)
    assert not (tmp_path / name).exists()


def test_an_output_replaces_no_input_and_no_file_of_any_run(site):
    run = site.run("oracle")
    for file in (run / "features.npz", site.run("file") / "features.npz", site.root / "manifest.csv"):
        before = file.read_bytes()
        with pytest.raises(UserError, match="--out"):
            api.embed(run, out=file)
        assert file.read_bytes() == before
