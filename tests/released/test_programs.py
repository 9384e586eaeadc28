"""The programs in the docs of commit 692927b still run. `programs/` holds them as they stood there.

Commands get a few options more, so that they train tiny models and download nothing.
"""

import csv
import io
import json
import runpy
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
import theirs
import torch
import trees

PARTS = ["shrink.py", "model_parts.py", "training_parts.py", "folders.py"]
TINY = (
    "--steps 1 --set backbone.weights=random --set image_size=[48,32] --set 'batch={people: 3, images: 2}' "
    "--precision fp32"
)
RESNET = f"{TINY} --set backbone.model=test_resnet"
SITE = "--dataset manifest --root site"
FIELDS = """suite table row dataset protocol condition status reason rank1 rank5 rank10 rank20 mAP mINP mAP_sd
mAP_change mAP_change_low mAP_change_high baseline interval_covers mAP_quoted mAP_minus_quoted source n seeds
trials trials_in_protocol runs root split fingerprint scale steps note marks sweep parameters flops
images_per_second train_seconds attribute_accuracy"""


@pytest.fixture
def shell(cli, plugin, people, tmp_path, monkeypatch):
    """Runs a `reid-bench` command line among the programs, and gives what it printed."""
    shutil.copytree(Path(__file__).with_name("programs"), tmp_path, dirs_exist_ok=True)
    shutil.copytree(people, tmp_path / "site")
    monkeypatch.chdir(tmp_path)
    for name in PARTS:
        plugin(Path(name).read_text(), name)

    def run(line):
        outcome = cli(*shlex.split(line))
        assert outcome.status == 0, outcome.err
        return outcome.out

    return run


def test_own_parts(shell):
    assert "FAILED" not in shell(f"verify {' '.join(f'--plugin {name}' for name in PARTS)}")
    mine = "--plugin shrink.py --set 'losses.mine={type: Shrink, weight: 0.1}'"
    assert "GSMEN" in shell(f"run --suite smoke {mine} {SITE} --steps 1")
    assert "Shrink 0.1" in shell("run --suite study.yaml --steps 5")
    notebook = runpy.run_path("notebook.py")
    assert notebook["scores"][notebook["best"]["protocol"]]["mAP"] == pytest.approx(notebook["best"]["mAP"])
    for side, person in [("train", 1), ("train", 2), ("test", 3), ("test", 4)]:
        for camera in ("visible", "infrared"):
            trees.picture(Path(f"data/{side}/{person}/{camera}/0.png"), person, camera == "infrared")
    assert "No faults" in shell("check --plugin folders.py --dataset folders --root data")


def test_suites_and_leaderboards(shell):
    margin = "--set losses.triplet.margin=0.5"
    shell(f"run --suite ablation --rows B,B+CEM --seeds 0,1,2 {margin} {SITE} {RESNET}")
    assert "Hard 0.5" in shell(f"run --suite margins.yaml {SITE} {RESNET}")
    assert "B+CEM" in shell("leaderboard runs --tables GSMEN --conditions reranked --format latex")
    assert "72.97" in shell("leaderboard --published")
    options = "--protocols all --metrics all --changes rank1 --sort mAP --cost"
    assert "GFLOPs" in shell(f"leaderboard runs --format markdown {options}")
    header = next(csv.reader(io.StringIO(shell("leaderboard runs --format csv"))))
    assert set(FIELDS.split()) <= set(header)
    objects = runpy.run_path("leaderboard_api.py")["objects"]
    assert set(FIELDS.split()) <= objects[0].keys()
    [both] = {(*row["seeds"], len(row["runs"])) for row in objects if row["row"] == "B+CEM"}
    assert both == (0, 1, 2, 3)
    for name in (
        "record.json",
        "weights.safetensors",
        "features.npz",
        "queries.npz",
        "log.txt",
        "curves.jsonl",
    ):
        assert Path("runs", objects[0]["runs"][0], name).is_file()
    assert Path("runs/index.json").is_file()


def test_from_cameras_to_a_search(shell):
    shell(f"run --suite methods --rows CAJ {SITE} {RESNET} --steps 30")  # so that BatchNorm has settled
    shutil.copytree(f"runs/{json.loads(shell('leaderboard runs --format json'))[0]['runs'][0]}", "model")
    shutil.copytree("site/images/cam1/p09", "day")
    shutil.copytree("site/images/cam2/p09", "night")
    shell("embed model --images day --modality visible --out day.npz")
    search = "search model --query night --query-modality infrared --gallery day.npz --top 5"
    assert "1.png" in shell(f"{search} --sheet matches.png")
    shell("export model --out model.onnx")
    from_api, from_onnx = runpy.run_path("model_api.py"), runpy.run_path("onnx_client.py")
    np.testing.assert_allclose(from_onnx["features"], from_api["features"], atol=1e-4)
    assert shell("report runs --no-people").strip() == str(Path("runs/report/index.html"))


def test_importing_and_fine_tuning(shell):
    torch.manual_seed(0)
    torch.save({"net": theirs.agw().state_dict()}, "best.t")
    trees.sysu(Path("SYSU-MM01"), train=theirs.PEOPLE, test=2, images=1)
    data, small = "--dataset sysu --root SYSU-MM01", "--set image_size=[48,32] --precision fp32"
    assert "old-agw" in shell(
        f"import best.t --method agw --out runs/old-agw {data} --trained-on-dataset {small}"
    )
    printed = shell(f"run --suite against_old.yaml {data} --scale small {TINY}")
    assert all(label in printed for label in ("Old", "Fine-tuned", "From ImageNet"))


def test_scoring_own_features(shell, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    root = trees.regdb(tmp_path / "data/RegDB")
    paths = [file.relative_to(root).as_posix() for file in root.glob("*/*/*.bmp")]
    np.savez("features.npz", paths=paths, features=np.eye(13)[[int(path.split("/")[1]) for path in paths]])
    assert runpy.run_path("score_api.py")["scores"]["regdb/vis-to-ir"]["mAP"] == 100
    line = "score features.npz --dataset regdb --root ~/data/RegDB --trial 3 --rerank --format json"
    assert json.loads(shell(line))["regdb/ir-to-vis"]["rank1"] == 100
