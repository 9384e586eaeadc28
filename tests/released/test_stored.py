"""What a user stored with commit 692927b (format 1) still opens, whole."""

import json
import tarfile
from pathlib import Path

import numpy as np
import pytest

from reid_bench import api
from reid_bench.config import pins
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
    assert kinds == {"bars", "cmc", "curves", "distances", "tsne", "activations", "retrievals", "sheet"}


def test_the_same_command_trains_nothing_again_and_resumes_the_stopped_runs(then, cli):
    before = stored_files()
    stopped = {label: folder_of(then, label) for label in then["undisturbed_losses"]}
    outcome = cli(
        "run", "--suite", "study.yaml", "--dataset", "manifest", "--root", "site", "--device", "cpu"
    )
    assert outcome.status == 0 and outcome.err.count("resuming at step 3 of 6") == 2
    after = stored_files()
    assert {file.parent for file in after if after[file] != before.get(file)} == {*stopped.values()}
    now = api.leaderboard("runs").rows()
    assert scores(row for row in then["leaderboard"] if row["row"] != "Plugin") <= scores(now)
    # That commit had dropped two of this row's seeds from its index.
    plugin = next(row for row in now if row["row"] == "Plugin")
    assert (plugin["seeds"], plugin["runs"][0]) == ([0, 1, 2], folder_of(then, "Plugin").name)
    assert {row["title"] for row in now} == {"study / Study", "Imported checkpoints"}
    assert {row["status"] for row in now} == {"done"}
    for label, folder in stopped.items():
        points = map(json.loads, (folder / "curves.jsonl").read_text().splitlines())
        losses = [point["loss/identity/identity"] for point in points]
        assert losses == pytest.approx(then["undisturbed_losses"][label], rel=1e-3)


def test_a_stored_run_is_fine_tuned(then):
    changes = {"train.start_from": str(folder_of(then, "ResNet")), "train.steps": 0}
    outcome = api.run("study.yaml", DATA, rows=["ResNet"], changes=changes, out="tuned", device="cpu")
    [old] = [row for row in then["leaderboard"] if row["row"] == "ResNet"][:1]
    assert outcome.leaderboard.rows()[0]["mAP"] == pytest.approx(old["mAP"], abs=1e-3)


def test_runs_that_the_index_had_dropped_are_listed_by_their_row(then):
    listed = [
        (run["row"], run["seed"], run["status"], bool(run["used_by"])) for run in api.runs("runs").rows()
    ]
    dropped = [("Plugin", seed, "done", False) for seed in (0, 1, 2)]
    stopped = [(label, 0, "unfinished", True) for label in then["undisturbed_losses"]]
    assert sorted(listed) == sorted([*((label, 0, "done", True) for label in FINISHED), *stopped, *dropped])
    assert "Finished runs that no table uses: 3" in str(api.leaderboard("runs"))


def test_pruning_keeps_the_dropped_runs_that_a_repeated_command_would_take_back(then):
    before = stored_files()
    assert api.prune("runs", yes=True).rows() == [] and stored_files() == before


def test_reading_changes_no_file(then):
    def files():
        return {file: file.read_bytes() for file in Path("runs").rglob("*") if file.is_file()}

    before = files()
    assert (
        api.leaderboard("runs").rows()
        and api.runs("runs").rows()
        and api.prune("runs", forget="format-1").rows()
    )
    assert files() == before


def test_scores_with_flip_averaging_move_apart_and_tables_gain_their_sizes(then):
    rows = api.leaderboard("runs").rows()
    assert {row["condition"]: row["status"] for row in rows if row["row"] == "Flip"} == {
        "plain": "unscored", "reranked": "unscored", "mirrored": "done", "mirrored-reranked": "done",
    }  # fmt: skip
    assert {(row["people"], row["queries"], row["gallery"]) for row in rows} == {(5, 10, 10)}
    assert "differs from ResNet in backbone, head, optimizer.backbone_lr_scale." in " ".join(
        str(api.leaderboard("runs")).split()
    )


def test_a_debug_run_migrates_the_index_and_displaces_nothing(then):
    api.run("study.yaml", DATA, rows=["ResNet"], steps=1, device="cpu")
    assert json.loads(Path("runs/index.json").read_text())["format"] == 2
    for _ in range(2):
        stored = [row for row in api.leaderboard("runs").rows() if not row["overrides"]]
        assert scores(stored) == scores(then["leaderboard"])
        Path("runs/index.json").unlink(missing_ok=True)


def test_repeating_an_import_keeps_its_one_row(then):
    changes = ["backbone.model=test_vit", "backbone.depth=1", "image_size=[40,28]"]
    options = {"changes": changes, "trained_on_dataset": True, "device": "cpu", "precision": "fp32"}
    api.import_checkpoint("best.pth", "pmt", "runs/old", DATA, **options)
    rows = api.leaderboard("runs", tables="Imported checkpoints").rows()
    old = [row["mAP"] for row in then["leaderboard"] if row["row"] == "old"]
    assert [row["row"] for row in rows] == ["old"] * 4
    assert [row["mAP"] for row in rows] == pytest.approx(old, abs=1e-3)


@pytest.mark.parametrize("precision", ["bf16", "fp32"])
def test_after_a_release_has_mended_a_part_only_a_16_bit_run_may_give_other_features(
    then, monkeypatch, caplog, precision
):
    folder, module = folder_of(then, "ResNet"), "reid_bench_plugins.backbones.resnet"
    record = json.loads((folder / "record.json").read_text())
    record["provenance"]["precision"] = precision
    (folder / "record.json").write_text(json.dumps(record))
    monkeypatch.setitem(pins.read_pins(), module, [pins.current_digest(module), pins.OWN + "mended"])
    monkeypatch.setattr("reid_bench.runner.unrecorded.largest_distance", lambda now, stored: 0.5)
    if precision == "fp32":
        with pytest.raises(api.UserError, match="no longer gives the features"):
            api.load_model(folder)
        return
    api.load_model(folder)
    assert "backbone has been mended" in caplog.text
    weights = bytearray((folder / "weights.safetensors").read_bytes())
    weights[-1] ^= 1
    (folder / "weights.safetensors").write_bytes(weights)
    with pytest.raises(api.UserError, match="damaged"):
        api.load_model(folder)
