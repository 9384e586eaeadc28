"""What a user stored with commit 692927b (format 1) still opens, whole."""

import json
import tarfile
from pathlib import Path

import numpy as np
import pytest

from reid_bench import api
from reid_bench.contracts.scores import METRICS
from reid_bench.registry import load_plugin

FINISHED = ["ResNet", "ViT", "Flip", "Plugin", "old"]
DATA = api.DataSpec("manifest", Path("site"))


@pytest.fixture
def then(tmp_path, monkeypatch):
    """Unpacks the project and enters it. Gives what that commit computed from it."""
    with tarfile.open(Path(__file__).with_name("format1.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    home = tmp_path / "study"
    for file in home.rglob("*.json"):
        file.write_text(file.read_text().replace("/data/study", home.as_posix()))
    monkeypatch.chdir(home)
    yield json.loads(Path("expected.json").read_text())
    (home / "narrow.py").write_text("")
    load_plugin(home / "narrow.py")


def folder_of(then, label):
    return Path("runs", next(row["runs"][0] for row in then["leaderboard"] if row["row"] == label))


def scores(rows):
    return {
        (row["row"], row["protocol"], *row["runs"], *(row[metric] for metric in METRICS))
        for row in rows
        if row["mAP"] is not None
    }


def stored_files():
    kept = ("weights.safetensors", "features.npz", "curves.jsonl")
    return {file: file.read_bytes() for name in kept for file in Path("runs").glob(f"*/{name}")}


def test_the_leaderboard_has_every_score(then):
    assert len(scores(then["leaderboard"])) >= 2 * len(FINISHED)
    assert scores(api.leaderboard("runs").rows()) == scores(then["leaderboard"])


@pytest.mark.parametrize("label", FINISHED)
def test_stored_weights_give_the_stored_features_and_those_the_stored_scores(then, label):
    folder = folder_of(then, label)
    file = api.embed(api.load_model(folder, device="cpu", plugins=["narrow.py"]), out="again.npz")
    np.testing.assert_allclose(file.features, np.load(folder / "features.npz")["features"], atol=1e-5)
    plain = [row for row in then["leaderboard"] if (row["row"], row["condition"]) == (label, "plain")]
    for features in (folder / "features.npz", "again.npz"):
        found = api.score(features, DATA)
        assert {name: each["mAP"] for name, each in found.items()} == pytest.approx(
            {row["protocol"]: row["mAP"] for row in plain}, abs=1e-3
        )


def test_saved_features_are_searched(then):
    model = api.load_model("runs/old", device="cpu")
    matches = api.search(model, "site/images/cam1/p03/1.png", "day.npz", query_modality="visible", top=1)
    [match] = matches.rows()[0]["matches"]
    assert match["path"].endswith("p03/1.png") and match["similarity"] == pytest.approx(1, abs=1e-5)


def test_the_report_draws_every_figure_of_the_trained_rows(then):
    page = api.report("runs", plugins=["narrow.py"], device="cpu")
    kinds = {file.stem.partition("--")[2].split("-")[0] for file in page.parent.glob("figures/*.png")}
    assert kinds == {"bars", "cmc", "distances", "tsne", "activations", "retrievals", "sheet"}


def test_the_same_command_trains_nothing_again_and_resumes_the_stopped_runs(then, cli):
    before = stored_files()
    stopped = {label: folder_of(then, label) for label in then["undisturbed_losses"]}
    outcome = cli(
        "run", "--suite", "study.yaml", "--dataset", "manifest", "--root", "site", "--device", "cpu"
    )
    assert outcome.status == 0 and outcome.err.count("resuming at step 3 of 6") == 2
    after = stored_files()
    assert {file.parent for file in after if after[file] != before.get(file)} == {*stopped.values()}
    assert scores(then["leaderboard"]) <= scores(api.leaderboard("runs").rows())
    for label, folder in stopped.items():
        points = map(json.loads, (folder / "curves.jsonl").read_text().splitlines())
        losses = [point["loss/identity/identity"] for point in points]
        assert losses == pytest.approx(then["undisturbed_losses"][label], rel=1e-3)


def test_a_stored_run_is_fine_tuned(then):
    changes = {"train.start_from": str(folder_of(then, "ResNet")), "train.steps": 0}
    outcome = api.run("study.yaml", DATA, rows=["ResNet"], changes=changes, out="tuned", device="cpu")
    [old] = [row for row in then["leaderboard"] if row["row"] == "ResNet"][:1]
    assert outcome.leaderboard.rows()[0]["mAP"] == pytest.approx(old["mAP"], abs=1e-3)
