import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import tiny
import trees
from PIL import Image

from reid_bench import api
from reid_bench.contracts import DataSpec


def board(cli, out):
    return json.loads(cli("leaderboard", out, "--format", "json").out)


def test_the_smoke_suite_takes_the_example_plugin_and_reruns_only_after_an_edit(
    cli, plugin, people, tmp_path
):
    file = plugin(tiny.SHRINK)
    command = [
        "run",
        "--suite",
        "smoke",
        "--dataset",
        "manifest",
        "--root",
        people,
        "--out",
        tmp_path / "runs",
    ]
    command += ["--rows", "DAEMCL", "--plugin", file, "--set", "losses.mine={type: Shrink, weight: 0.1}"]
    first = cli(*command)
    assert first.status == 0 and "DAEMCL" in first.out
    assert first.err.splitlines()[-1].endswith(f"report {tmp_path / 'runs'}")
    (before,) = board(cli, tmp_path / "runs")[0]["runs"]
    assert "loss/mine/shrink" in (tmp_path / "runs" / before / "curves.jsonl").read_text()

    again = cli(*command)
    assert "1 done, 0 to do" in again.err and again.out == first.out

    plugin(tiny.SHRINK.replace("mean()", "amax()"))
    assert "0 done, 1 to do" in cli(*command).err
    assert board(cli, tmp_path / "runs")[0]["runs"] != [before]


def test_equal_rows_train_once_across_suites(people, tmp_path):
    first = tiny.run_row("B+CGS+CEM", people, tmp_path)
    written = (first / "record.json").stat().st_mtime_ns
    for suite, row in [
        ("samplers", "Graph"),
        ("channels", "Width 512"),
        ("methods", "GSMEN"),
        ("contours", "Canny"),
    ]:
        assert tiny.run_row(row, people, tmp_path, suite=suite) == first
    assert (first / "record.json").stat().st_mtime_ns == written


def test_a_copy_of_the_dataset_reuses_its_runs_and_a_changed_image_does_not(people, tmp_path):
    first, copy = tiny.run_row("B", people, tmp_path / "runs"), shutil.copytree(people, tmp_path / "copy")
    assert tiny.run_row("B", copy, tmp_path / "runs") == first
    assert {row["root"] for row in api.leaderboard(tmp_path / "runs").rows()} == {str(copy)}
    trees.picture(copy / "images/cam1/p01/0.png", 99, False)
    assert tiny.run_row("B", copy, tmp_path / "runs") != first


def test_rows_that_the_dataset_cannot_serve_are_skipped_and_the_rest_run(cli, tmp_path):
    root = trees.manifest(tmp_path / "data", attributes=False, masks=False)
    command = tiny.arguments(root, tmp_path / "runs", "B,B+CEM,Base+AIE,Attributes only")
    outcome = cli(*command, "--set", "contour=Masks")
    assert outcome.status == 0
    rows = {row["row"]: row for row in board(cli, tmp_path / "runs")}
    assert {label: row["status"] for label, row in rows.items()} == {
        "B": "done", "B+CEM": "skipped", "Base+AIE": "skipped", "Attributes only": "skipped",
    }  # fmt: skip
    assert "--masks" in rows["B+CEM"]["reason"] and "attributes.csv" in rows["Base+AIE"]["reason"]


def test_seeds_add_up_over_commands(cli, people, tmp_path):
    for seeds in ("0", "2, 1"):
        cli(*tiny.arguments(people, tmp_path), "--seeds", seeds)
    assert board(cli, tmp_path)[0]["seeds"] == [0, 1, 2]


def test_each_regdb_trial_is_its_own_training(tmp_path):
    data = DataSpec("regdb", trees.regdb(tmp_path / "regdb"))
    options = {"scale": "small", "steps": 1, "changes": tiny.FULL["B+CGS+CEM"], "out": tmp_path}
    outcome = api.run("ablation", data, rows=["B"], trials=[2, 5], **options)
    trained = [tiny.record(tmp_path / run)["trained_on"] for run in outcome.leaderboard.rows()[0]["runs"]]
    assert [sorted(map(int, people)) for people in trained] == [list(range(2, 8)), list(range(5, 11))]
    assert "2 of 10 trials" in str(outcome)


def test_a_dry_run_lists_what_is_done_and_writes_nothing(cli, people, tmp_path):
    assert "to do" in cli(*tiny.arguments(people, tmp_path / "runs"), "--dry-run").out
    assert not (tmp_path / "runs").exists()
    cli(*tiny.arguments(people, tmp_path / "runs"))
    options = {"steps": 3, "changes": tiny.FULL["B+CGS+CEM"], "out": tmp_path / "runs"}
    forecast = api.plan("ablation", DataSpec("manifest", people), rows=["B", "B+CEM"], **options)
    assert [(run.state, run.seconds > 0) for run in forecast.runs] == [("done", False), ("to do", True)]


def test_a_record_says_how_its_run_was_made(people, tmp_path):
    import torch

    record = tiny.record(tiny.run_row("B", people, tmp_path, seeds=[4], precision="fp32"))
    assert (record["seed"], record["steps"], record["provenance"]["precision"]) == (4, 3, "fp32")
    assert record["config"]["losses"]["triplet"]["margin"] == 0.3
    assert record["provenance"]["versions"]["torch"] in torch.__version__
    assert record["fingerprint"] and record["provenance"]["hardware"]


def test_list_shows_a_parts_options_and_summary(cli, plugin):
    listed = cli("list", "losses", "--plugin", plugin(tiny.SHRINK)).out
    assert "Shrink" in listed and "power: 2.0" in listed and "Batch-hard triplet" in listed


@pytest.mark.parametrize("arguments", [["--help"], ["leaderboard", "--published"], ["list", "datasets"]])
def test_light_commands_import_no_torch(arguments):
    script = "import atexit, sys; atexit.register(lambda: print('torch' in sys.modules))\n"
    script += "from reid_bench.cli import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, text=True, check=True
    )
    assert done.stdout.splitlines()[-1] == "False"


def test_blank_training_masks_are_said(study):
    for mask in Path("site/masks/cam2").glob("p0[1-8]/*.png"):
        Image.new("L", (16, 32)).save(mask)
    said = study.run("--rows A --set fusion=Add --set contour=Masks").err
    assert "0% of infrared images of the training set" in said and "of the test set" not in said
