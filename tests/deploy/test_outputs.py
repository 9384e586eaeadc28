"""What `embed --out`, `export --out` and `search --sheet` may replace."""

import shutil

import numpy as np
import onnx
import pytest
from PIL import Image

from reid_bench import api
from reid_bench.api import UserError
from reid_bench.deploy.outputs import output_path


def foreign(path):
    """A sound file of its kind, made by someone else."""
    if path.suffix == ".npz":
        np.savez(path, paths=["a.png"], features=np.ones((1, 4)))
    elif path.suffix == ".png":
        Image.new("RGB", (8, 8)).save(path)
    else:
        model = onnx.helper.make_model(onnx.helper.make_graph([], "theirs", [], []))
        onnx.helper.set_model_props(model, {"model": "theirs", "preprocessing": "none"})
        onnx.save(model, path)


@pytest.fixture(params=["f.npz", "m.onnx", "s.png"])
def command(request, site, cli, tmp_path):
    features = site.run("gsmen") / "features.npz"
    sides = ("--query-modality", "infrared", "--gallery-modality", "visible")
    words = {
        "f.npz": ("embed", site.run("oracle"), "--out"),
        "m.onnx": ("export", site.run("oracle"), "--out"),
        "s.png": ("search", site.run("gsmen"), "--query", features, "--gallery", features, *sides, "--sheet"),
    }[request.param]
    return tmp_path / request.param, lambda *more: cli(*words, tmp_path / request.param, *more)


@pytest.mark.parametrize("write", [foreign, lambda path: path.write_text("notes")])
def test_a_file_of_the_user_s_is_left_as_it_is(command, write):
    path, run = command
    write(path)
    before, outcome = path.read_bytes(), run()
    assert (outcome.status, "--force" in outcome.err, path.read_bytes()) == (1, True, before)


def test_a_command_replaces_its_own_output_without_a_flag(command):
    path, run = command
    assert [run().status, run().status] == [0, 0]
    assert list(path.parent.iterdir()) == [path]


def test_force_replaces_a_file_of_the_user_s(command):
    path, run = command
    foreign(path)
    before = path.read_bytes()
    assert run("--force").status == 0
    assert path.read_bytes() != before


def test_features_of_the_first_release_are_ours_until_someone_adds_to_them(tmp_path):
    names = ("paths", "features", "model", "trained_on", "dataset", "condition", "modality", "root")
    np.savez(tmp_path / "f.npz", **dict.fromkeys(names, 0))
    assert output_path(tmp_path / "f.npz", "--out", ".npz") == tmp_path / "f.npz"
    np.savez(tmp_path / "f.npz", **dict.fromkeys(names, 0), my_notes=1)
    with pytest.raises(UserError, match="--force"):
        output_path(tmp_path / "f.npz", "--out", ".npz")
    assert output_path(tmp_path / "f.npz", "--out", ".npz", force=True) == tmp_path / "f.npz"


@pytest.mark.parametrize("gone", ["nothing", "weights.safetensors", "queries.npz"])
def test_no_flag_replaces_a_file_of_a_run(site, tmp_path, gone):
    run = shutil.copytree(site.run("daemcl"), tmp_path / "run")
    names = {file.name for file in run.glob("*.npz")} | {"theirs.npz"}
    foreign(run / "theirs.npz")
    (run / gone).unlink(missing_ok=True)
    (tmp_path / "folder").symlink_to(run)
    for name in names:
        (tmp_path / f"to-{name}").symlink_to(run / name)
        for spelling in (
            f"run/{name}",
            f"folder/{name}",
            f"to-{name}",
            f"absent/../run/{name}",
            "run/Queries.NPZ",
        ):
            with pytest.raises(UserError, match="a run's own file"):
                output_path(tmp_path / spelling, "--out", ".npz", force=True)


def test_an_output_may_be_kept_in_a_run_s_folder_under_a_name_of_its_own(site, tmp_path):
    run = shutil.copytree(site.run("oracle"), tmp_path / "run")
    written = [api.embed(run, out=run / "gallery.npz") for _ in range(2)]
    assert np.array_equal(np.load(run / "gallery.npz")["features"], written[1].features)


def test_no_flag_replaces_an_input(tmp_path):
    foreign(tmp_path / "who.png")
    (tmp_path / "soft.png").symlink_to(tmp_path / "who.png")
    (tmp_path / "hard.png").hardlink_to(tmp_path / "who.png")
    for name in ("who.png", "soft.png", "hard.png"):
        with pytest.raises(UserError, match="one of the inputs"):
            output_path(tmp_path / name, "--sheet", ".png", [tmp_path / "who.png"], force=True)


def test_a_link_stays_and_its_target_is_written(site, tmp_path):
    (tmp_path / "latest.npz").symlink_to(tmp_path / "disk/f.npz")
    api.embed(site.run("oracle"), out=tmp_path / "latest.npz")
    assert (tmp_path / "latest.npz").is_symlink() and (tmp_path / "disk/f.npz").is_file()
